"""The public tagger: a thread-safe facade over an immutable `Model`."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from mbner.data.batch import DEFAULT_BATCH_TOKENS
from mbner.data.explanation import Explanation
from mbner.data.training_set import TrainingSet
from mbner.errors import InputError, UsageError
from mbner.explain.explainer import DEFAULT_EXAMPLE_COUNT, Explainer
from mbner.pipeline.inputs import DocumentsOrPaths, load_documents
from mbner.pipeline.model import Model
from mbner.pipeline.model_cache import clear_model_cache
from mbner.pipeline.model_file import load_model
from mbner.pipeline.retraining import remove_sources, retrain_model
from mbner.pipeline.saving import save_model
from mbner.pipeline.sources import resolve_sources
from mbner.pipeline.starter import load_starter_model
from mbner.pipeline.streaming import tag_stream
from mbner.pipeline.summary import summarize_model
from mbner.pipeline.training import RulePaths, read_resources, train_model
from mbner.resources.encoder.vector_cache import clear_vector_cache
from mbner.resources.gazetteers import GazetteerPaths
from mbner.rules import Rules
from mbner.settings import Settings
from mbner.systems.registry import resolve_settings
from mbner.text.document import Document, Segmentation
from mbner.utils.arguments import check_is_collection
from mbner.utils.files import PathLike
from mbner.utils.locking import lock_file
from mbner.utils.parallel import resolve_job_count
from mbner.utils.source_paths import remove_absolute_path

DEFAULT_CORRECTION_SOURCE = "corrections"


class Tagger:
    """A named-entity tagger. Create one with `train`, `load` or `starter`.

    Any number of threads may tag with it and change it at once. A change replaces `model`, so
    tagging that is under way finishes with the model that it started with.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self._swap_lock = threading.Lock()  # Held briefly, to derive the next model from the last.
        self._training_lock = threading.Lock()  # Serialises `retrain` and `forget`, not `learn`.
        self._forgotten_sources: frozenset[str] = frozenset()  # `save` does not restore these.

    @classmethod
    def train(
        cls,
        documents: DocumentsOrPaths = (),
        system: str | None = None,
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
    ) -> Self:
        """Train on labelled documents.

        Parameters
        ----------
        documents : iterable of Document, or paths
            As `mbner.read` yields them, or the files and directories to read them from.
        system : {"standard", "classic", "ensemble", "lookup"}, default "standard"
        gazetteers : path or list of paths, optional
            Directories of name lists, added to the bundled lists. "none" among them excludes those.
        mined : path, optional
            A directory that `mbner.mine` wrote.
        vectors : path or str, optional
            Word vectors in the text format of word2vec or GloVe, or a pretrained model as for
            `encoder`, whose embedding table is then used.
        encoder : path or str, optional
            A pretrained encoder: "auto", a name on the Hugging Face Hub, or a directory.
        silver : iterable of Document, or paths, optional
            The output of any tagger, which `documents` outweigh.
        rules : path or list of paths, optional
            Rule files, which override the trained system.
        config : path, optional
            A TOML file of settings. Arguments take precedence over it.
        jobs : int, optional
            The number of threads; by default one per core. The model does not depend on it.
        **settings
            Fields of `mbner.settings.Settings`, such as `k`, `metric`, `language` and `seed`.
            One that does not apply to the system or the metric raises `UsageError`.
        """
        resolved = resolve_settings(config, system=system, **settings)
        resources = read_resources([resolved], gazetteers, mined, vectors, encoder)
        return cls(
            train_model(documents, resolved, resources, silver=silver, rules=rules, jobs=jobs)
        )

    @classmethod
    def starter(cls) -> Self:
        """Return the English starter model, which is trained at first use and then cached."""
        return cls(load_starter_model())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model file. Raises `ModelError` if it is foreign, damaged or too new."""
        return cls(load_model(path))

    def save(self, path: PathLike) -> None:
        """Write the model to one file, atomically. The file contains the training text.

        Only a model is replaced; any other file raises `UsageError`. If that model has corrections
        which this tagger has neither learnt nor forgotten, the file keeps them, with a warning.
        """
        save_model(self.model, path, self._forgotten_sources)

    @classmethod
    @contextmanager
    def editing(cls, path: PathLike) -> Iterator[Self]:
        """Load a model, and save it if the block succeeds. Other editors of the file wait."""
        if not Path(path).is_file():
            cls.load(path)  # Raises, before the lock creates the directories of a mistyped path.
        with lock_file(path):
            tagger = cls.load(path)
            yield tagger
            tagger.model.save(path)

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that the tagger can assign."""
        return self.model.labels

    @property
    def settings(self) -> Settings:
        """The settings that the model was trained with."""
        return self.model.settings

    @property
    def training(self) -> TrainingSet:
        """The training documents, as a sequence."""
        return self.model.training

    def info(self) -> dict[str, Any]:
        """Return what `mbner info --json` prints: the training data, resources and settings."""
        return summarize_model(self.model)

    def tokenize(self, text: str, language: str | None = None) -> Segmentation:
        """Return the tokens and sentences that `tag` would use for plain text."""
        return self.model.tokenize(text, language)

    def tag(self, text: str | Document, *, min_score: float = 0.0) -> Document:
        """Return a new document with the entities found in `text`."""
        (document,) = self.pipe([text], min_score=min_score, jobs=1)
        return document

    def pipe(
        self,
        texts: Iterable[str | Document],
        *,
        batch_size: int = DEFAULT_BATCH_TOKENS,
        jobs: int | None = None,
        min_score: float = 0.0,
        scheduler: str | None = None,
    ) -> Iterator[Document]:
        """Tag texts and documents lazily, in order.

        Given tokens are kept, and plain text is tokenised by the rules of the model's language.
        A document's entities depend only on that document and on `min_score`.

        Parameters
        ----------
        batch_size : int
            The approximate number of tokens in a batch.
        jobs : int, optional
            The number of threads; by default one per core.
        min_score : float
            Omit entities with a lower score. Scores lie between 0 and 1.
        scheduler : str, optional
            The address of a Dask scheduler, whose workers then do the tagging.
        """
        if isinstance(texts, str | Document):
            raise UsageError("`texts` must be a list or an iterator. For one text, use tag.")
        check_is_collection("texts", texts)
        if not 0 <= min_score <= 1:
            raise UsageError(f"`min_score` must be between 0 and 1, got {min_score}.")
        if batch_size < 1:
            raise UsageError(f"`batch_size` must be at least 1, got {batch_size}.")
        return tag_stream(
            self.model,
            texts,
            batch_tokens=batch_size,
            jobs=resolve_job_count(jobs),
            min_score=min_score,
            scheduler=scheduler,
        )

    def explain(
        self,
        text: str | Document,
        word: str | None = None,
        *,
        examples: int = DEFAULT_EXAMPLE_COUNT,
    ) -> list[Explanation]:
        """Return why each entity of a text was tagged: the votes, or the correction.

        Parameters
        ----------
        word : str, optional
            Explain the occurrences of this word or phrase instead, whether tagged or not.
        examples : int
            The most examples to list per token, nearest first.

        Raises
        ------
        UsageError
            If the text lacks `word`, or the system is `ensemble` or `lookup` and has no
            corrections to cite.
        """
        model = self.model
        explainer = Explainer(model, examples)
        (tagged,) = tag_stream(model, [text], jobs=1)
        explanations = explainer.explain_document(tagged, [] if word is None else [word])
        if word is not None and not explanations:
            raise UsageError(f"The text does not contain {word!r}.")
        return explanations

    def learn(
        self,
        documents: DocumentsOrPaths | None = None,
        source: str | None = None,
        *,
        rules: RulePaths | None = None,
    ) -> Self:
        """Add labelled sentences as corrections, or `rules`, effective at once. Returns the tagger.

        Label every name in each sentence: an unlabelled name is corrected to "no name". `source`
        is what explanations cite and `forget` takes; by default the file, or "corrections".
        """
        corrections = []
        if documents is not None or rules is None:
            inputs = () if documents is None else documents
            loaded = load_documents(inputs, language=self.settings.language)
            corrections = _prepare_corrections(loaded, source)
        parsed_rules = None if rules is None else Rules.read(rules)
        with self._swap_lock:
            model = self.model.with_corrections(corrections)
            self.model = model if parsed_rules is None else model.with_rules(parsed_rules)
        return self

    def forget(self, source: PathLike, *, jobs: int | None = None) -> Self:
        """Remove a source and its text. Returns the tagger.

        `source` is one that `info` lists, its file name, its path or a directory of several.
        If the system was trained on it, or mined names go with it, the system is trained again.
        """
        with self._training_lock:
            model = self.model
            removed = resolve_sources(source, model.sources)
            self._install_model(remove_sources(model, removed, jobs), removed)
            # These caches hold copies of training text, or vectors from which it can be recovered.
            clear_model_cache()
            if model.resources.encoder is not None:
                clear_vector_cache()
            self._forgotten_sources |= {*removed, *map(remove_absolute_path, removed)}
        return self

    def retrain(self, *, jobs: int | None = None) -> Self:
        """Train again with the corrections among the examples. Returns the tagger.

        The system then generalises from them. They stay in force, and can still be forgotten.
        """
        with self._training_lock:
            model = self.model
            self._install_model(retrain_model(model, model.corrections.sources, (), jobs), ())
        return self

    def _install_model(self, model: Model, removed_sources: Sequence[str]) -> None:
        """Switch to `model`, keeping the corrections and rules added during its training."""
        with self._swap_lock:
            entries = self.model.corrections.without_sources(removed_sources).entries
            corrections = replace(model.corrections, entries=entries)
            rules = self.model.rules.without_sources(removed_sources)
            self.model = replace(model, corrections=corrections, rules=rules)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model,), {"_forgotten_sources": self._forgotten_sources}

    def __repr__(self) -> str:
        return f"Tagger(system={self.settings.system!r}, labels={list(self.labels)})"


def _prepare_corrections(documents: Sequence[Document], source: str | None) -> list[Document]:
    """Return the non-empty documents, each with a source. All must be labelled."""
    corrections = []
    for document in documents:
        if not document.labelled:
            raise InputError(
                f"{document.format_location()}: this text has no labels, so it corrects nothing. "
                "Provide a file with tags or spans; in a .ner file, write [Grey Petrel](SHIP)."
            )
        if document.segments.starts.size:
            name = source or document.source or DEFAULT_CORRECTION_SOURCE
            corrections.append(replace(document, source=name).without_absolute_paths())
    if not corrections:
        raise InputError("There is nothing to learn. Provide at least one labelled sentence.")
    return corrections
