"""Opening a review from the arguments of the command."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from mbner.errors import MbnerError, UsageError
from mbner.mining.seed_lists import SeedInput, SeedLists
from mbner.pipeline.model import Model
from mbner.pipeline.training import read_resources
from mbner.server.review.archive import ReviewArchive
from mbner.server.review.session import ReviewSession
from mbner.server.review.store import AnswerStore
from mbner.server.review.trainer import ReviewTrainer
from mbner.systems.registry import resolve_settings
from mbner.text.document import Document
from mbner.utils.files import PathLike
from mbner.utils.locking import lock_file
from mbner.utils.source_paths import remove_absolute_path


@contextmanager
def open_session(
    documents: Iterable[Document],
    output: PathLike,
    model: Model | None = None,
    *,
    labels: Sequence[str] = (),
    seeds: SeedInput | None = None,
    language: str | None = None,
    **resource_options: Any,
) -> Iterator[ReviewSession]:
    """Yield a running review of `documents`, which resumes from the answers in `output`.

    `language` and `resource_options`, those of `read_resources`, apply only without a `model`.
    """
    path, source = Path(output), remove_absolute_path(str(output))
    seed_lists = SeedLists.read(seeds) if seeds else None
    if model is None:
        settings = resolve_settings(language=language)
        resources = read_resources([settings], **resource_options)
    else:
        settings, resources = model.settings, model.resources
        changed = [*resource_options, *["language"] * (language not in (None, settings.language))]
        if changed:
            raise UsageError(
                f"`{changed[0]}` applies only to a new model, since `model` has its own. Start "
                "from `labels` or `seeds`, or train a model with it first."
            )
    # The labels file may be in a directory of the archive.
    is_output = _make_path_test(path)
    archive = ReviewArchive((d for d in documents if not is_output(d.source)), settings.language)

    def reject_second_server() -> NoReturn:
        raise MbnerError(f"Another `mbner review` is writing {path}. Use its page, or stop it.")

    with lock_file(path, reject_second_server):
        store = AnswerStore(path)
        model_labels = () if model is None else model.labels
        store.open_files([*model_labels, *labels, *(seed_lists.names if seed_lists else ())])
        trainer = ReviewTrainer(settings, resources, model, source)
        session = ReviewSession(store, archive, trainer, seed_lists)
        session.start_tasks()
        try:
            yield session
        finally:
            session.stop_tasks()


def _make_path_test(path: Path) -> Callable[[str], bool]:
    resolved = path.resolve()
    return lambda source: source.endswith(path.name) and Path(source).resolve() == resolved
