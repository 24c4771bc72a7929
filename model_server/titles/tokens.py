"""The tokenizer, shared by training and serving."""

from pathlib import Path

from tokenizers import Encoding, Tokenizer

MAX_BODY_TOKENS = 224


class TitleTokenizer:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(MAX_BODY_TOKENS)
        self._tokenizer.encode_special_tokens = True  # A "</s>" in a body is text.

    def ids(self, text: str) -> list[int]:
        return list(self._encode(text).ids)

    def tokens(self, text: str) -> list[str]:
        return list(self._encode(text).tokens)

    def text(self, tokens: list[str]) -> str:
        ids = [self._tokenizer.token_to_id(token) or 0 for token in tokens]
        return " ".join(self._tokenizer.decode(ids, skip_special_tokens=True).split())

    def _encode(self, text: str) -> Encoding:
        # The leading space gives a first word the token that it has inside a sentence, so that
        # the model can copy it.
        return self._tokenizer.encode(f" {text}")
