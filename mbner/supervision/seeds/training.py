"""`train_from_seeds`: mine an archive, label a sample of it from the lists, and train on that."""

import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from mbner.data.batch import Batch
from mbner.data.label_coverage import find_unknown_labels
from mbner.errors import InputError, InputWarning, UsageError
from mbner.formats import read
from mbner.mining import mine
from mbner.mining.inputs import MiningInput, to_iterable
from mbner.mining.seed_lists import SeedInput, SeedLists
from mbner.mining.seeds import make_name_key
from mbner.pipeline.inputs import DocumentsOrPaths
from mbner.pipeline.model import Model
from mbner.pipeline.tagger import Tagger
from mbner.pipeline.training import RulePaths, load_training_documents, read_resources
from mbner.resources.collection import Resources
from mbner.resources.gazetteers import GazetteerPaths, Gazetteers
from mbner.resources.mined import MinedData
from mbner.rules import Rules
from mbner.settings import Settings
from mbner.supervision.seeds.annotation import annotate_passages
from mbner.supervision.seeds.base_model import read_general_documents, train_base_model
from mbner.supervision.seeds.passages import PassagePool
from mbner.systems.registry import resolve_settings
from mbner.text.document import Document
from mbner.utils.files import PathLike
from mbner.utils.progress import track_progress

MAX_SAMPLE_TOKENS = 200_000
MAX_ENCODER_SAMPLE_TOKENS = 40_000

_SEED_LIST_KIND = "seeds"


class SeedTrainingData(NamedTuple):
    """The arguments of `Model.fit`, and the names of each label, expanded ones included."""

    documents: list[Document]
    resources: Resources
    lists: SeedLists


def train_from_seeds(
    seeds: SeedInput,
    raw: MiningInput | None = None,
    corpus: DocumentsOrPaths = (),
    *,
    gazetteers: GazetteerPaths = None,
    mined: PathLike | None = None,
    vectors: PathLike | None = None,
    encoder: PathLike | None = None,
    silver: DocumentsOrPaths = (),
    rules: RulePaths = (),
    config: PathLike | None = None,
    jobs: int | None = None,
    **settings: Any,
) -> Tagger:
    """Train a tagger from a few names of each label and unlabelled text.

    Parameters
    ----------
    seeds : path, list of paths, or mapping of str to list of str
        Directories of LABEL.txt files, or the names of each label. Those of "O" are no names.
    raw : path, or iterable of paths and Documents
        The archive, which is read once. Its labels are ignored. The `lookup` system needs none.
    corpus : iterable of Document, or paths, optional
        Labelled text, which outweighs the seeds. Without it, an English model also has the labels
        of the starter model.
    mined : path, optional
        The output of `mbner.mine` with `seeds`, whose lists may have been edited. By default,
        `raw` is mined.

    The other parameters are those of `Tagger.train`. The model contains a sample of `raw`.
    """
    resolved = resolve_settings(config, **settings)
    resources = read_resources([resolved], gazetteers, mined, vectors, encoder)
    model, _ = train_seed_model(
        seeds, raw, corpus, resolved, resources, silver=silver, rules=rules, jobs=jobs
    )
    return Tagger(model)


def train_seed_model(
    seeds: SeedInput,
    raw: MiningInput | None,
    corpus: DocumentsOrPaths,
    settings: Settings,
    resources: Resources,
    *,
    silver: DocumentsOrPaths = (),
    rules: RulePaths = (),
    jobs: int | None = None,
    **read_options: Any,
) -> tuple[Model, SeedLists]:
    """Return the model and the names that expansion added. `read_options` apply to both inputs."""
    seed_lists, parsed_rules = SeedLists.read(seeds), Rules.read(rules)
    documents = load_training_documents(corpus, silver, settings, resources, **read_options)
    data = build_training_data(
        seed_lists, raw, documents, settings, resources, jobs, **read_options
    )
    model = Model.fit(data.documents, settings, data.resources, jobs).with_rules(parsed_rules)
    return model, data.lists.without_names(seed_lists.all_names)


def build_training_data(
    seeds: SeedLists,
    raw: MiningInput | None,
    corpus: Sequence[Document],
    settings: Settings,
    resources: Resources,
    jobs: int | None = None,
    max_tokens: int = MAX_SAMPLE_TOKENS,
    **read_options: Any,
) -> SeedTrainingData:
    """Return `corpus` and about `max_tokens` of `raw` as silver, with the resources they need."""
    is_lookup, pool = settings.system == "lookup", PassagePool(seeds.all_names)
    if raw is None and not is_lookup:
        raise UsageError(
            "`seeds` needs `raw`: unlabelled text in which the names occur. "
            'To tag the listed names only, specify `system="lookup"`.'
        )
    if raw is not None:
        archive = map(pool.add_document, _read_archive(raw, settings.language, read_options))
        if resources.mined is None:
            resources = replace(resources, mined=_mine_archive(archive, seeds, settings, jobs))
        else:
            for _ in track_progress(archive, "Reading documents"):
                pass
            _warn_of_missing_lists(seeds, resources.mined)
    lists = _merge_lists(seeds, resources.mined)
    if is_lookup:
        resources = _add_gazetteers(replace(resources, mined=None), lists)
        return SeedTrainingData(list(corpus), resources, lists)
    if resources.encoder is not None:
        max_tokens = min(max_tokens, MAX_ENCODER_SAMPLE_TOKENS)
    passages = pool.select_passages(Gazetteers(lists.to_mapping()), max_tokens, settings.language)
    _check_seeds_occur(seeds, passages)
    general = read_general_documents(corpus, settings, resources)
    base_model = train_base_model([*corpus, *general], settings, resources, jobs)
    documents = annotate_passages(
        passages, [] if corpus else general, base_model, lists, keeps_base_labels=not corpus
    )
    corpus = _restrict_annotated_labels(corpus, settings)
    return SeedTrainingData([*corpus, *documents], _add_gazetteers(resources, seeds), lists)


def _read_archive(
    raw: MiningInput, language: str, read_options: dict[str, Any]
) -> Iterator[Document]:
    for item in to_iterable("raw", raw):
        if isinstance(item, Document):
            yield item
        else:
            yield from read(item, annotations=False, language=language, **read_options)


def _mine_archive(
    documents: Iterable[Document], seeds: SeedLists, settings: Settings, jobs: int | None
) -> MinedData:
    with tempfile.TemporaryDirectory() as directory:
        output = Path(directory, "mined")
        options: dict[str, Any] = {"language": settings.language, "seed": settings.seed}
        mine(documents, output, seeds=seeds.to_mapping(), jobs=jobs, **options)
        return MinedData.read(output)


def _check_seeds_occur(seeds: SeedLists, passages: Sequence[Document]) -> None:
    if not passages:
        raise InputError("`raw` contains no text. Specify files in which the seeds occur.")
    if not Gazetteers(seeds.names).find_matches(Batch.from_documents(passages)).starts.size:
        raise InputError(
            f"`raw` has none of the seeds, such as {seeds.all_names[0]!r:.60}. Write one name per "
            "line, as the text spells it."
        )


def _warn_of_missing_lists(seeds: SeedLists, mined: MinedData) -> None:
    if missing := [label for label in seeds.names if label not in mined.labels]:
        warnings.warn(
            f"`mined` has no list for {', '.join(missing)}, so the seeds are not expanded. "
            "Mine the text with `seeds`, or omit `mined`.",
            InputWarning,
            stacklevel=2,
        )


def _merge_lists(seeds: SeedLists, mined: MinedData | None) -> SeedLists:
    """Return the mined names of each seed label, and its seeds. The text's spelling prevails."""
    mined_lists = {} if mined is None else mined.names.gazetteers.lists
    reserved_keys = {make_name_key([name]) for name in (*seeds.all_names, *seeds.rejected)}
    names = {}
    for label, seed_names in seeds.names.items():
        seed_by_key = {make_name_key([name]): name for name in seed_names}
        keyed = [(make_name_key([name]), name) for name in mined_lists.get(label, ())]
        names[label] = [
            name for key, name in keyed if key in seed_by_key or key not in reserved_keys
        ]
        mined_keys = {key for key, _ in keyed}
        names[label] += [name for key, name in seed_by_key.items() if key not in mined_keys]
    return SeedLists(names, seeds.rejected)


def _add_gazetteers(resources: Resources, lists: SeedLists) -> Resources:
    added = {f"{label}.{_SEED_LIST_KIND}": names for label, names in lists.names.items()}
    gazetteers = resources.gazetteers
    return replace(resources, gazetteers=Gazetteers(added | gazetteers.lists, gazetteers.licences))


def _restrict_annotated_labels(corpus: Sequence[Document], settings: Settings) -> list[Document]:
    """Record that `corpus` is no evidence against a seed label that it never uses."""
    if settings.missing_labels == "negative":
        return list(corpus)
    labels = {entity.label for document in corpus for entity in document.entities}
    return [
        replace(document, annotated_labels=sorted(labels - unknown))
        if document.annotated_labels is None
        else document
        for document, unknown in zip(
            corpus, find_unknown_labels(corpus, settings.missing_labels), strict=True
        )
    ]
