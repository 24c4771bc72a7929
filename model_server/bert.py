"""Write a BERT encoder for CTranslate2, straight from its weights. This needs no torch."""

from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2 import specs
from ctranslate2.specs.common_spec import EmbeddingsMerge
from tokenizers import Tokenizer

from gistline.model_server.graphs.weights import AdaptedWeights


def export_bert(weights: AdaptedWeights, tokenizer: Path, out: Path) -> None:
    """Without the pooler, since sentence vectors are means of the token states."""
    config = weights.config

    def norm(target: Any, name: str) -> None:
        target.gamma, target.beta = weights.stored(f"{name}.weight"), weights.stored(f"{name}.bias")

    def linear(target: Any, *names: str) -> None:
        target.weight = np.concatenate([weights.stored(f"{name}.weight") for name in names])
        target.bias = np.concatenate([weights.stored(f"{name}.bias") for name in names])

    encoder = specs.TransformerEncoderSpec(
        config.num_hidden_layers,
        config.num_attention_heads,
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    for table, kind in zip(encoder.embeddings, ("word", "token_type"), strict=True):
        table.weight = weights.stored(f"embeddings.{kind}_embeddings.weight")
    encoder.position_encodings.encodings = weights.stored("embeddings.position_embeddings.weight")
    norm(encoder.layernorm_embedding, "embeddings.LayerNorm")
    for number, layer in enumerate(encoder.layer):
        at, attention = f"encoder.layer.{number}", layer.self_attention
        linear(
            attention.linear[0], *(f"{at}.attention.self.{r}" for r in ("query", "key", "value"))
        )
        linear(attention.linear[1], f"{at}.attention.output.dense")
        norm(attention.layer_norm, f"{at}.attention.output.LayerNorm")
        linear(layer.ffn.linear_0, f"{at}.intermediate.dense")
        linear(layer.ffn.linear_1, f"{at}.output.dense")
        norm(layer.ffn.layer_norm, f"{at}.output.LayerNorm")

    model, token_of = (
        specs.TransformerEncoderModelSpec(encoder),
        Tokenizer.from_file(str(tokenizer)),
    )
    tokens = [token_of.id_to_token(n) or f"<unused {n}>" for n in range(config.vocab_size)]
    model.register_vocabulary(tokens)
    model.config.unk_token = tokens[0]  # It is given ids, so it meets no unknown token.
    model.config.layer_norm_epsilon = config.layer_norm_eps
    model.validate()
    model.optimize(quantization="int8")
    out.mkdir()
    model.save(str(out))
