"""Small transformers with random weights, which tests load as they would a pretrained one."""

from string import ascii_letters, digits, punctuation

import pytest

MAX_POSITIONS = 64


def save_tiny_model(directory, model_class="BertModel", seed=0, **config):
    """Save a BERT model whose pieces are single characters. Skips without the encoder extra."""
    reason = "the encoder extra is not installed"
    torch = pytest.importorskip("torch", reason=reason)
    transformers = pytest.importorskip("transformers", reason=reason)
    characters = ascii_letters + digits + punctuation
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters]
    pieces += [f"##{character}" for character in characters]
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "vocab.txt").write_text("\n".join(pieces))
    tokenizer = transformers.BertTokenizerFast.from_pretrained(directory, do_lower_case=False)
    tokenizer.save_pretrained(directory)
    torch.manual_seed(seed)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "max_position_embeddings": MAX_POSITIONS}
    configuration = transformers.BertConfig(
        vocab_size=len(pieces), num_hidden_layers=6, num_attention_heads=2, **sizes, **config
    )
    getattr(transformers, model_class)(configuration).save_pretrained(directory)
    return directory
