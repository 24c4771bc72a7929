"""Put a network together from the parts that an architecture names."""

from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from torch import nn
from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM

from gistline.model_server.backends.choice import backend
from gistline.model_server.design import Architecture, Design
from gistline.model_server.hub import quiet_transformers
from gistline.model_server.networks.encoders import ATTENTION, BiLstmEncoder, PretrainedEncoder
from gistline.model_server.networks.output import CopyHead, VocabularyHead
from gistline.model_server.networks.pretrained import PretrainedDecoder
from gistline.model_server.networks.recurrent import RecurrentDecoder
from gistline.model_server.networks.seq2seq import Seq2Seq
from gistline.model_server.networks.transformer import TransformerDecoder
from gistline.model_server.vocabulary import Vocabulary
from gistline.schemas.errors import UsageError

_ADAPTED_LAYERS = ["q_proj", "k_proj", "v_proj", "out_proj", "fc1", "fc2"]
_ENCODER_TYPES = ("roberta", "bert", "xlm-roberta")


def assemble(architecture: Architecture, base: Path | None, vocabulary: Vocabulary) -> Seq2Seq:
    """A network on the best device there is: pretrained parts from `base`, the others at random."""
    quiet_transformers()
    encoder: nn.Module
    decoder: nn.Module
    adapted = None
    if architecture.encoder == "bilstm":
        embedding = nn.Embedding(vocabulary.size, architecture.embedding_width)
        nn.init.normal_(embedding.weight, std=0.3)
        encoder, width = BiLstmEncoder(embedding, architecture.width), architecture.width
    elif architecture.decoder == "pretrained":
        adapted = _adapted_seq2seq(base, architecture)
        output = adapted.get_output_embeddings().weight  # T5's is not the one that embeds.
        embedding = nn.Embedding.from_pretrained(output)  # type: ignore[no-untyped-call]
        encoder, width = PretrainedEncoder(adapted.get_encoder()), embedding.embedding_dim
    else:
        transformer = _encoder(base, architecture, vocabulary)
        embedding = transformer.get_input_embeddings()
        encoder, width = PretrainedEncoder(transformer), embedding.embedding_dim

    if adapted is not None:
        decoder = PretrainedDecoder(adapted.get_decoder())
    elif architecture.decoder == "transformer":
        decoder = TransformerDecoder(
            embedding, transformer.config.num_attention_heads, architecture
        )
    else:
        decoder = RecurrentDecoder(embedding, width, architecture)

    head: VocabularyHead | CopyHead
    if architecture.copy_head:
        head = CopyHead(embedding, width, architecture)
    else:
        head = VocabularyHead(embedding, width, pretrained=bool(adapted))
    network = Seq2Seq(encoder, decoder, head, vocabulary, adapted)
    return network.to(best_device())


def best_device() -> str:
    return backend().device


def check_base(design: Design, base: Path, *, takes_t5: bool = False) -> None:
    """Refuse a base model whose kind the design cannot build on."""
    is_seq2seq = design.method == "network" and design.architecture.decoder == "pretrained"
    types = ("bart", *["t5"] * takes_t5) if is_seq2seq else _ENCODER_TYPES
    if design.method in ("judge", "checker"):
        types = ("deberta-v2",)
    config = AutoConfig.from_pretrained(base)
    found = config.model_type
    if found == "t5" and config.feed_forward_proj != "gated-gelu":
        found = "t5 without gates, unlike Flan-T5"
    if found not in types:
        raise UsageError(
            f"The base model in {base} is of type {found}, and this recipe needs one of type "
            f"{' or '.join(types)}."
        )


def _adapted_seq2seq(base: Path | None, architecture: Architecture) -> Any:
    config = AutoConfig.from_pretrained(str(base))
    targets: list[str] | str
    if config.model_type == "t5":
        # The encoder's lower two thirds get no adapter, and so need no gradient.
        upper = "|".join(map(str, range(2 * config.num_layers // 3, config.num_layers)))
        targets = rf"(decoder\.block\.\d+|encoder\.block\.({upper}))\..*\.(q|v|wo)"
        config.update({"dropout_rate": architecture.dropout, "dense_act_fn": "gelu_pytorch_tanh"})
    else:
        targets = _ADAPTED_LAYERS
        config.update({"attention_dropout": 0.0, "activation_dropout": 0.0})
        config.dropout = architecture.dropout
    seq2seq = AutoModelForSeq2SeqLM.from_pretrained(base, config=config, dtype=torch.float32)
    rank = architecture.lora_rank
    return get_peft_model(seq2seq, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets))


def _encoder(base: Path | None, architecture: Architecture, vocabulary: Vocabulary) -> Any:
    config = AutoConfig.from_pretrained(str(base))
    config.hidden_dropout_prob = config.attention_probs_dropout_prob = architecture.dropout
    layers = config.num_hidden_layers
    config.num_hidden_layers = min(layers, architecture.encoder_layers or layers)
    encoder = AutoModel.from_pretrained(
        base,
        config=config,
        dtype=torch.float32,
        add_pooling_layer=False,
        attn_implementation=ATTENTION,
    )
    pretrained = config.vocab_size
    embedding = encoder.resize_token_embeddings(vocabulary.size, mean_resizing=False)
    if architecture.frozen_embeddings:
        embedding.requires_grad_(False)
        # Frozen rows are not saved, so the placeholders' cannot be random. They repeat rare ones.
        added = max(0, vocabulary.size - pretrained)
        embedding.weight[pretrained:] = embedding.weight[pretrained - added : pretrained]
    return encoder
