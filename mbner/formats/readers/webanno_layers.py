"""Selection of the entity layer from the header of a WebAnno TSV 3 file."""

import re

from mbner.formats.stream import InputStream

_LAYER = re.compile(r"#T_(SP|CH|RL)=([^|\s]+)\|?(.*)")
_FIRST_LAYER_COLUMN = 3
_BUILT_IN_PREFIX = "de.tudarmstadt.ukp.dkpro."
_LABEL_FEATURES = ("value", "label", "type", "tag", "category")


def find_label_column(stream: InputStream) -> int | None:
    """Return the index of the column of entity labels, or None if the file has no entity layer.

    It is 0 for a file without any layer, which is how a text without annotations is exported.
    """
    columns = stream.options.columns
    if columns and "tag" in columns:
        return columns.index("tag")
    candidates: dict[str, int] = {}  # The column index of each "layer|feature".
    column = _FIRST_LAYER_COLUMN
    for layer in filter(None, map(_LAYER.match, stream.sample_lines[:200])):
        kind, name, features = layer[1], layer[2], layer[3].strip().split("|")
        is_custom = not name.startswith(_BUILT_IN_PREFIX)
        if kind == "SP" and (is_custom or name.endswith(".NamedEntity")):
            labels = [feature for feature in features if feature.lower() in _LABEL_FEATURES]
            for feature in labels[:1] or features:
                candidates[f"{name.rpartition('.')[2]}|{feature}"] = column + features.index(
                    feature
                )
        column += len(features)
    if not candidates:
        return 0 if column == _FIRST_LAYER_COLUMN else None
    rows = [line.split("\t") for line in stream.sample_lines if line[:1].isdecimal()]
    used = {
        name: index
        for name, index in candidates.items()
        if any(row[index : index + 1] not in ([], ["_"]) for row in rows)
    } or candidates
    selected = "NamedEntity|value" if "NamedEntity|value" in used else next(iter(used))
    others = ", ".join(name for name in used if name != selected)
    if others:
        example = ["_", "_", "word", *["_"] * (used[selected] - _FIRST_LAYER_COLUMN), "tag"]
        advice = f'Specify the column of labels, as in `columns="{",".join(example)}"`.'
        if selected != "NamedEntity|value":
            message = f"the entities may be in {selected} or in {others}. {advice}"
            raise stream.make_error(1, message)
        stream.report_notice("other-annotation", 1, f"{selected} is read, not {others}. {advice}")
    return used[selected]
