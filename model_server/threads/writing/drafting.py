"""Let a network write the comments that it expects to be liked. Nothing here is checked yet."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from gistline.model_server.design import Design
from gistline.model_server.hub import fetch_base_model
from gistline.model_server.manifest import Manifest
from gistline.model_server.networks.assembly import assemble
from gistline.model_server.networks.int8 import quantize_decoding
from gistline.model_server.networks.search import beam_search
from gistline.model_server.networks.weights import load_weights
from gistline.model_server.threads.reading.plain_text import plain_comment, plain_text
from gistline.model_server.threads.reading.voices import Voice
from gistline.model_server.threads.writing.tokens import Encoded, ThreadTokenizer
from gistline.schemas.inference import ThreadRequest


class Draft(NamedTuple):
    title: str
    comments: list[str]

    @classmethod
    def of(cls, texts: list[str], design: Design) -> Self:
        """From the parts that a network wrote. The first is the title, if it writes one."""
        title, *comments = texts if design.discussion.title_in_target else ["", *texts]
        return cls(title, list(filter(None, comments)))


class Drafter:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._design = design = manifest.design
        base = fetch_base_model(manifest.base_model)
        self._tokenizer = ThreadTokenizer(base, design)
        self._network = assemble(design.architecture, base, self._tokenizer.vocabulary).eval()
        load_weights(self._network, folder)
        if self._network.adapted is not None:
            self._network.adapted.merge_and_unload()
        quantize_decoding(self._network)

    def draft(self, request: ThreadRequest, voices: Sequence[Voice], language: str) -> Draft:
        """One thread at a time, so that a draft does not depend on the threads beside it."""
        design, tokenizer = self._design, self._tokenizer
        headline = plain_text(request.title or request.description or "")
        title = tokenizer.text_ids(headline, language)
        reads_likes = design.discussion.reads_likes
        preferred = voices if reads_likes else sorted(voices, key=Voice.posted)
        read: list[Voice] = []

        def encoded() -> Iterator[Encoded]:
            for voice in preferred:
                if text := plain_comment(voice.comment.text):
                    read.append(voice)
                    yield Encoded(tokenizer.text_ids(text, language), voice.likes)

        # In posting order, so that likes reach the decoder by the social attention alone.
        fitting = zip(tokenizer.fitting(title, encoded()), read, strict=False)
        comments = [comment for comment, _ in sorted(fitting, key=lambda pair: pair[1].posted())]
        if not comments:
            return Draft("", [])
        source = tokenizer.source(title, comments)
        weighted = reads_likes and design.architecture.social_attention
        longest = design.tokenization.target_tokens
        shortest = min(design.search.min_tokens, len(source.ids) // 2, longest)
        (found,) = beam_search(
            self._network,
            [source.ids],
            design.search.model_copy(update={"min_tokens": shortest}),
            longest,
            weights=[source.weights] if weighted else None,
            word_starts=tokenizer.word_starts,
        )
        texts = tokenizer.texts(found[0].tokens, " ".join([headline, *(v.text for v in read)]))
        return Draft.of(texts, design)
