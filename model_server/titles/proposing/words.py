"""Whole lower-cased words as tokens, for the networks that have no base model."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from gistline.model_server.design import Design
from gistline.model_server.spelling import IDENTIFIER, TOKEN, VERSION, respell
from gistline.model_server.titles.proposing.tokens import Source
from gistline.model_server.vocabulary import Vocabulary
from gistline.schemas.errors import GistlineError, first_sentence

WORDS_FILE = "words.json"

_MAX_WORDS = 50_000
_MIN_TEXTS = 3  # Rarer words stay unknown, which is how the network learns to copy them.
_PADDING, _UNKNOWN, _START, _END = range(4)
_VERSION_TAGS, _NAME_TAGS = ("<version>", "</version>"), ("<name>", "</name>")
_RESERVED = ["<pad>", "<unk>", "<s>", "</s>", *_VERSION_TAGS, *_NAME_TAGS]


class WordTokenizer:
    """An unknown word of a body gets an id past the vocabulary, by which a title can copy it."""

    def __init__(self, words: list[str], design: Design) -> None:
        self._words = words
        self._ids = {word: number for number, word in enumerate(words)}
        self._settings = design.tokenization
        self.vocabulary = Vocabulary(len(words), _PADDING, _UNKNOWN, (_START,), _END)

    @classmethod
    def learn(cls, texts: Iterable[str], design: Design) -> Self:
        counts = Counter(w for text in texts for w in dict.fromkeys(TOKEN.findall(text.lower())))
        common = [word for word, count in counts.most_common(_MAX_WORDS) if count >= _MIN_TEXTS]
        return cls(_RESERVED + common, design)

    @classmethod
    def load(cls, folder: Path, design: Design) -> Self:
        try:
            return cls(json.loads((folder / WORDS_FILE).read_bytes()), design)
        except (OSError, ValueError, TypeError) as error:
            problem = first_sentence(error)
            raise GistlineError(f"Cannot load {folder / WORDS_FILE}: {problem}.") from None

    def save(self, folder: Path) -> None:
        (folder / WORDS_FILE).write_text(json.dumps(self._words), encoding="utf-8")

    def source(self, text: str) -> Source:
        words = [word for token in TOKEN.findall(text) for word in self._tagged(token)]
        words = words[: self._settings.source_tokens - 1]
        unknown = list(dict.fromkeys(word for word in words if word not in self._ids))
        return Source(text, [*self._encode(words, unknown), _END], unknown)

    def title_ids(self, title: str, source: Source) -> list[int]:
        return self._encode([token.lower() for token in TOKEN.findall(title)], source.stand_ins)

    def title(self, ids: list[int], source: Source) -> str:
        size = len(self._words)
        words = [
            self._words[number] if number < size else source.stand_ins[number - size]
            for number in ids
            if len(_RESERVED) <= number < size + len(source.stand_ins)
        ]
        return respell(words, source.text)

    def _tagged(self, token: str) -> list[str]:
        """iTAPE puts tags around a version or an identifier: the word is rare, its role is not."""
        if self._settings.tagged_identifiers:
            if VERSION.fullmatch(token):
                return [_VERSION_TAGS[0], token.lower(), _VERSION_TAGS[1]]
            if IDENTIFIER.search(token):
                return [_NAME_TAGS[0], token.lower(), _NAME_TAGS[1]]
        return [token.lower()]

    def _encode(self, words: list[str], unknown: list[str]) -> list[int]:
        extra = {word: number for number, word in enumerate(unknown, len(self._words))}
        return [self._ids.get(word, extra.get(word, _UNKNOWN)) for word in words]
