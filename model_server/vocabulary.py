"""What a network needs to know of its tokenizer."""

from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer

from gistline.model_server.design import Architecture


class Vocabulary(NamedTuple):
    size: int
    """An id from here on stands for one of its own source's unknown words."""
    padding: int
    unknown: int
    prefix: tuple[int, ...]
    """Every target starts with these."""
    end: int


def load_subwords(base: Path) -> Tokenizer:
    """A base model's tokenizer. It neither pads nor cuts."""
    tokenizer = Tokenizer.from_file(str(base / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # A "</s>" in a user's text is text.
    return tokenizer


def vocabulary_of(tokenizer: Tokenizer, architecture: Architecture) -> Vocabulary:
    *start, end = tokenizer.encode("").ids
    specials = {
        token.content.strip("<>[]").lower(): number
        for number, token in tokenizer.get_added_tokens_decoder().items()
    }
    prefix = (end, *start) if architecture.decoder == "pretrained" else tuple(start)
    return Vocabulary(
        size=tokenizer.get_vocab_size(),
        padding=specials["pad"],
        unknown=specials["unk"],
        prefix=prefix if start else (specials["pad"],),  # T5 has no token to start a text.
        end=end,
    )
