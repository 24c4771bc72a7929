"""What a model is made of. A recipe chooses it, and the manifest records it for serving."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, PositiveInt, model_validator

EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
"""Finds the viewpoints beside any thread network."""


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Architecture(_Settings):
    encoder: Literal["pretrained", "bilstm"] = "pretrained"
    decoder: Literal["pretrained", "transformer", "lstm", "gru"] = "pretrained"
    copy_head: bool = False
    social_attention: bool = False
    """Scale the encoded tokens of each comment by its likes."""
    dropout: float = 0.0

    lora_rank: PositiveInt = 16
    """Of a pretrained seq2seq, which is frozen under an adapter. Other networks train whole."""

    encoder_layers: PositiveInt | None = None
    """Keep only so many of a pretrained encoder's layers, the lowest."""
    frozen_embeddings: bool = False
    """Leave a pretrained encoder's embeddings as they are. They are most of its weights."""

    short_vocabulary: PositiveInt | None = None
    """Generate only so many tokens, the commonest in training. Any other has to be copied."""
    pointer: Literal["additive", "quoting"] = "additive"
    """How the copy head attends: as in a pointer-generator, or to quote long passages."""
    pointer_width: PositiveInt | None = None
    """None for the encoder's width."""

    decoder_layers: PositiveInt = 8
    feed_forward: PositiveInt = 2048
    """These two size the transformer decoder."""

    width: PositiveInt = 512
    embedding_width: PositiveInt = 128
    """These two size the BiLSTM. A pretrained encoder brings its own sizes."""

    coverage: bool = False
    intra_attention: bool = False
    """These two extend a recurrent decoder."""

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.encoder == "bilstm" and self.decoder not in ("lstm", "gru"):
            raise ValueError("a bilstm encoder needs an lstm or a gru decoder")
        if self.short_vocabulary and (self.decoder == "pretrained" or not self.copy_head):
            raise ValueError("a short vocabulary needs a copy head and a new decoder")
        return self

    @property
    def is_plain_seq2seq(self) -> bool:
        """Whether it is a pretrained seq2seq with nothing added, which both back ends can run."""
        return self.decoder == "pretrained" and not self.copy_head


class Tokenization(_Settings):
    source_chars: PositiveInt = 900
    source_tokens: PositiveInt = 224
    target_tokens: PositiveInt = 30
    """Not counting the tokens that start and end a target."""
    version_placeholders: bool = False
    tagged_identifiers: bool = False


class Search(_Settings):
    beams: PositiveInt = 4
    min_tokens: int = 4
    no_repeat: int = 4
    """No run of this many tokens, or of words for a thread, comes twice. 0 allows any."""
    until_best_ends: bool = False
    """Search until the best beam ends, and not until `beams` texts have ended."""
    rerank: bool = True
    """Without a ranker, choose among the beams by agreement and not by the network's score."""


class Discussion(_Settings):
    """What a thread network reads and writes."""

    title_in_target: bool = True
    comments_in_target: PositiveInt = 3
    comment_tokens: PositiveInt = 96
    reads_likes: bool = False
    """When it is served, likes choose its comments and weigh them. The thesis hides them then."""
    languages: tuple[str, ...] | None = None
    """Those that it can write. None for any."""
    is_default: bool = True
    """Whether it answers a request that names no method. If not, the viewpoints do."""


class Design(_Settings):
    """The defaults describe a folder whose manifest names no design: a LoRA adapter on BART."""

    method: Literal[
        "network", "lead", "oracle", "viewpoints", "centroid", "most-liked", "judge", "checker"
    ] = "network"
    architecture: Architecture = Architecture()
    tokenization: Tokenization = Tokenization()
    search: Search = Search()
    discussion: Discussion = Discussion()

    @property
    def is_adapter_alone(self) -> bool:
        return self.method == "network" and self.architecture.is_plain_seq2seq
