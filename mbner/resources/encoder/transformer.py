"""Running a pretrained transformer over the tokens of a batch."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from threadpoolctl import ThreadpoolController

from mbner.data.batch import Batch
from mbner.errors import InputError
from mbner.resources.encoder.chunking import Chunk, split_into_chunks
from mbner.resources.encoder.quantization import quantize_model, supports_int8
from mbner.utils.arrays import Int64Array, compute_bounds, concatenate_ranges
from mbner.utils.hashing import factorize_keys

TARGET_CHUNK_PIECES = 128

_MAX_SEQUENCE_PIECES = 512
# Tokens that running text writes without a space before or after them.
_ATTACHED_LEFT = frozenset([*",.;:!?)]%", "'s", "’s", "n't", "'re", "'ve", "'ll", "'d", "'m"])
_ATTACHED_RIGHT = frozenset(["(", "[", "$", "£", "€"])
_CALIBRATION_TEXT = (
    'Ilse Varnok, who leads Kestrel Works, flew from Nairobi to Lisbon on 3 May 1998. "It is the '
    "best deal (so far),\" she told the BBC. SHARES RISE 4.5% - Die Firma wächst, et l'été aussi. "
    "A small river runs past the old mill, where copper was once mined; nobody works there now."
)


class PieceSequence(NamedTuple):
    """The subword ids of a batch. Token i has ``ids[token_bounds[i]:token_bounds[i + 1]]``."""

    ids: Int64Array
    token_bounds: Int64Array
    chunks: list[Chunk]


class Transformer:
    """A frozen model with its tokenizer: on a GPU if there is one, else in int8 where possible.

    Each chunk is a forward pass of its own on the calling thread, so its output depends on nothing
    else, and several threads may run chunks at once.

    Parameters
    ----------
    model_class : str
        The name of a Transformers auto class, such as "AutoModel".
    layer_fraction : float
        The share of the layers to load, counted from the input.
    """

    def __init__(self, directory: Path, model_class: str, layer_fraction: float = 1.0) -> None:
        options: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
        try:
            with _silence_transformers():
                tokenizer = transformers.AutoTokenizer.from_pretrained(directory, **options)
                self.config = transformers.AutoConfig.from_pretrained(directory, **options)
                layer_count = max(round(layer_fraction * self.config.num_hidden_layers), 1)
                self.config.num_hidden_layers = layer_count
                model, report = getattr(transformers, model_class).from_pretrained(
                    directory,
                    config=self.config,
                    use_safetensors=True,
                    dtype=torch.float32,
                    output_loading_info=True,
                    **options,
                )
            if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
                raise ValueError(f"it lacks the weights {missing[0]}")
            self._set_tokenizer(tokenizer)
            self._device = "cuda" if torch.cuda.is_available() else "cpu"
            self._model = model.eval().requires_grad_(False).to(self._device)
            self._threadpools = ThreadpoolController()
            sample = np.array(
                self._tokenizer.encode(_CALIBRATION_TEXT, add_special_tokens=False).ids
            )
            self.run_model(sample[: self._max_pieces])
        except Exception as error:  # Each architecture fails in its own way.
            cause = str(error).strip().partition("\n")[0][:200]
            raise InputError(
                f"{directory} cannot be loaded as a text encoder: {cause.rstrip('.')}."
            ) from None
        if self._device == "cpu" and supports_int8():
            quantize_model(self._model, lambda: self.run_model(sample[: self._max_pieces]))

    def _set_tokenizer(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer.backend_tokenizer
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # "<s>" in a text stays text.
        encoding = self._tokenizer.encode("a")
        is_text = [sequence_id is not None for sequence_id in encoding.sequence_ids]
        self._prefix = encoding.ids[: is_text.index(True)]
        self._suffix = encoding.ids[len(is_text) - is_text[::-1].index(True) :]
        self._unknown_id = tokenizer.unk_token_id or 0
        # RoBERTa's position ids start at 2.
        position_count = getattr(self.config, "max_position_embeddings", _MAX_SEQUENCE_PIECES) - 2
        self._max_pieces = min(position_count, _MAX_SEQUENCE_PIECES) - len(
            self._prefix + self._suffix
        )

    def split_into_pieces(self, batch: Batch) -> PieceSequence:
        """Tokenise `batch` into subwords, with the spacing of running text. No token is empty."""
        strings = batch.words.strings
        is_attached = np.array([word in _ATTACHED_LEFT for word in strings])[batch.word_ids]
        opens = np.array([word in _ATTACHED_RIGHT for word in strings])[batch.word_ids]
        is_attached |= batch.shift_values(opens, -1)
        keys = 2 * batch.word_ids + is_attached
        form_ids, first_indices = factorize_keys(keys)
        forms = (" " * (1 - key % 2) + strings[key // 2] for key in keys[first_indices].tolist())
        pieces = [
            self._tokenizer.encode(
                form.encode(errors="replace").decode(), add_special_tokens=False
            ).ids
            or [self._unknown_id]
            for form in forms
        ]
        form_bounds = compute_bounds(list(map(len, pieces)))
        starts, ends = form_bounds[form_ids], form_bounds[form_ids + 1]
        ids = np.fromiter(chain.from_iterable(pieces), np.int64)[concatenate_ranges(starts, ends)]
        bounds = compute_bounds(ends - starts)
        chunks = split_into_chunks(
            bounds[batch.sentence_bounds],
            bounds[batch.window_bounds],
            TARGET_CHUNK_PIECES,
            self._max_pieces,
        )
        return PieceSequence(ids, bounds, chunks)

    def run_model(self, piece_ids: Int64Array) -> tuple[Any, slice]:
        """Return the model's output for one sequence, and the positions of `piece_ids` in it."""
        ids = torch.tensor(
            [[*self._prefix, *piece_ids.tolist(), *self._suffix]], device=self._device
        )
        torch.get_num_threads()  # Initialises this thread's OpenMP settings, so the limit holds.
        with self._threadpools.limit(limits=1, user_api="openmp"), torch.no_grad():
            output = self._model(input_ids=ids, output_hidden_states=True)
        return output, slice(len(self._prefix), len(self._prefix) + piece_ids.size)


@contextmanager
def _silence_transformers() -> Iterator[None]:
    """Hide the progress bar and the report of unused weights, which are expected."""
    settings = transformers.utils.logging
    verbosity, shows_progress = settings.get_verbosity(), settings.is_progress_bar_enabled()
    settings.set_verbosity(logging.ERROR)
    settings.disable_progress_bar()
    try:
        yield
    finally:
        settings.set_verbosity(verbosity)
        if shows_progress:
            settings.enable_progress_bar()
