"""The tokens that a title may use: those of its body, and a short list of common ones.

The output layer then has about 1,200 rows in place of 50,000.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from gistline.model_server.titles.proposing.tokens import Source, SubwordTokenizer
from gistline.schemas.errors import GistlineError, first_sentence

SHORTLIST_FILE = "shortlist.safetensors"

_SIZE = 1_024
_PART = re.compile(r"[^\W_]+|\S")


def body_tokens(source: Source, tokenizer: SubwordTokenizer) -> list[int]:
    """With those of each word, and each part of one, after a space and in another case."""
    text = tokenizer.title(source.ids, source)
    words = {*text.split(), *_PART.findall(text)}
    forms = {form for w in words for form in (w, w.lower(), w[:1].upper() + w[1:])}
    return source.ids + tokenizer.all_ids(" ".join(forms))


def learn_shortlist(
    pairs: Iterable[tuple[str, str]], tokenizer: SubwordTokenizer, inherited: Sequence[int]
) -> list[int]:
    """From bodies and their titles. The most needed go first, and a refit keeps half the old."""
    counts = Counter[int]()
    for body, title in pairs:
        source = tokenizer.source(body)
        counts.update(set(tokenizer.title_ids(title, source)) - set(body_tokens(source, tokenizer)))
    needed = sorted(counts, key=lambda token: (-counts[token], token))
    often = [token for token in needed[: _SIZE // 2] if counts[token] > 1]
    by_frequency = range(tokenizer.vocabulary.size)  # As BART numbers its tokens.
    return list(islice(dict.fromkeys(chain(often, inherited, needed, by_frequency)), _SIZE))


def save_shortlist(tokens: Sequence[int], folder: Path) -> None:
    # Not save_file, whose file only its owner can read: the server may run as another user.
    (folder / SHORTLIST_FILE).write_bytes(save({"tokens": np.array(tokens, np.int32)}))


def load_shortlist(folder: Path) -> list[int]:
    """Empty if the model has none, and so may use any token."""
    if not (file := folder / SHORTLIST_FILE).exists():
        return []
    try:
        return list(load_file(file)["tokens"].tolist())
    except (OSError, KeyError, SafetensorError) as error:
        raise GistlineError(f"Cannot load {file}: {first_sentence(error)}.") from None
