"""From bodies and titles to token ids and back. Training and serving both use this."""

import re
from pathlib import Path
from typing import NamedTuple, Protocol

from tokenizers import AddedToken, decoders

from gistline.model_server.design import Design
from gistline.model_server.spelling import VERSION, respell
from gistline.model_server.vocabulary import Vocabulary, load_subwords, vocabulary_of

_PLACEHOLDERS = [chr(0xE000 + number) for number in range(20)]  # Unicode's private-use area.
_PLACEHOLDER = re.compile(f"[{''.join(_PLACEHOLDERS)}]")


class Source(NamedTuple):
    text: str
    ids: list[int]
    stand_ins: list[str]
    """The words that this body's placeholders, or its ids past the vocabulary, stand for."""


class TitleTokenizer(Protocol):
    vocabulary: Vocabulary

    def source(self, text: str) -> Source: ...

    def title_ids(self, title: str, source: Source) -> list[int]:
        """Without the tokens that start and end a title."""

    def title(self, ids: list[int], source: Source) -> str: ...


class SubwordTokenizer:
    """A base model's own tokenizer, with AttSum's placeholders for version numbers if asked."""

    def __init__(self, folder: Path, design: Design) -> None:
        self._tokenizer = load_subwords(folder)
        self._tokenizer.enable_truncation(design.tokenization.source_tokens)
        self._hides_versions = design.tokenization.version_placeholders
        if self._hides_versions:
            self._tokenizer.add_tokens([AddedToken(p, normalized=False) for p in _PLACEHOLDERS])
        self.vocabulary = vocabulary_of(self._tokenizer, design.architecture)
        self._opening = len(self._tokenizer.encode("").ids) - 1

    def source(self, text: str) -> Source:
        versions = []
        if self._hides_versions:
            versions = list(dict.fromkeys(VERSION.findall(text)))[: len(_PLACEHOLDERS)]
        return Source(text, self._ids(text, versions), versions)

    def title_ids(self, title: str, source: Source) -> list[int]:
        return self._ids(title, source.stand_ins)[self._opening : -1]

    def title(self, ids: list[int], source: Source) -> str:
        text = self._tokenizer.decode(ids, skip_special_tokens=True)
        if self._hides_versions:
            versions = dict(zip(_PLACEHOLDERS, source.stand_ins, strict=False))
            text = _PLACEHOLDER.sub(lambda found: versions.get(found[0], ""), text)
        if isinstance(self._tokenizer.decoder, decoders.WordPiece):  # It keeps no spacing.
            return respell(text.split(), source.text)
        return " ".join(text.split())

    def all_ids(self, text: str) -> list[int]:
        """However long the text is."""
        encoded = self._tokenizer.encode(f" {text}")
        return [number for part in (encoded, *encoded.overflowing) for number in part.ids]

    def piece(self, number: int) -> str:
        return self._tokenizer.id_to_token(number) or ""

    def ids_of(self, pieces: list[str]) -> list[int]:
        return [self._tokenizer.token_to_id(piece) or 0 for piece in pieces]

    def _ids(self, text: str, versions: list[str]) -> list[int]:
        if self._hides_versions:
            placeholders = dict(zip(versions, _PLACEHOLDERS, strict=False))
            text = _PLACEHOLDER.sub("", text)
            text = VERSION.sub(lambda found: placeholders.get(found[0], found[0]), text)
        # The leading space gives a first word the token that it has inside a sentence, so that
        # the model can copy it.
        return list(self._tokenizer.encode(f" {text}").ids)
