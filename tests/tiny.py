"""Tiny untrained base models, a few issues and comments, and each recipe cut down to fit them."""

import re
from dataclasses import replace
from string import ascii_lowercase

import pytest
import torch
from tokenizers import ByteLevelBPETokenizer
from tokenizers.processors import TemplateProcessing
from transformers import (
    BartConfig,
    BartForConditionalGeneration,
    BartTokenizer,
    BertConfig,
    BertModel,
    BertTokenizer,
    DebertaV2Config,
    DebertaV2ForSequenceClassification,
    RobertaConfig,
    RobertaModel,
    T5Config,
    T5ForConditionalGeneration,
)

from gistline.training.recipe import with_architecture
from gistline.training.recipes import find_recipe
from gistline.training.titles.recipes import RECIPES
from tests.support import write_lines

PARTS = ["sidebar", "editor", "toolbar", "preview", "exporter", "calendar"]
FAULTS = ["freezes", "crashes", "flickers", "vanishes"]
NETWORKS = [
    name for name, recipe in RECIPES.items() if recipe.schedule and recipe.trains == "network"
]

HEADLINE = "Council plans a bus lane"
VIEWS = [
    "Buses will finally run on time.",
    "Small shops must lose their customers.",
    "Cleaner air helps every child here.",
    "Nobody asked us about this plan.",
]


def issue_about(part, fault):
    return {
        "id": f"{part}-{fault}",
        "title": f"The {part} {fault} after an update",
        "body": f"Ever since the last update the {part} {fault} when I open a long note in it.",
    }


ISSUES = [issue_about(part, fault) for part in PARTS for fault in FAULTS]
_TEXTS = [f" {issue[field]}" for issue in ISSUES for field in ("title", "body")]


@pytest.fixture(scope="session")
def issues(tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("data") / "issues.jsonl", *ISSUES)


@pytest.fixture(scope="session")
def tiny_recipe(tmp_path_factory):
    """A function from a recipe's name to that recipe at a size that trains in seconds."""
    makers = {"bart": _bart, "deberta": _deberta, "roberta": _roberta, "/bert": _bert, "t5": _t5}
    bases = {}
    for kind, make in makers.items():
        torch.manual_seed(0)
        bases[kind] = tmp_path_factory.mktemp("base")
        make(bases[kind])

    def tiny(name, **schedule):
        full = name.removesuffix("-small")
        task = "titles" if full in RECIPES else "threads"
        recipe, wanted = find_recipe(task, name), find_recipe(task, full).base_model
        base = next((str(path) for kind, path in bases.items() if kind in wanted), "")
        if recipe.schedule:
            rate = 1e-2 if re.search("bart|t5", recipe.base_model) else 5e-3
            schedule = {"learning_rate": rate, "batch_size": 16, "accumulation": 1} | schedule
            recipe = replace(recipe, schedule=replace(recipe.schedule, **schedule))
        recipe = replace(recipe, base_model=base, pair_filter="supported")
        sizes = {"decoder_layers": 2, "feed_forward": 64, "width": 64, "embedding_width": 32}
        short = recipe.design.architecture.short_vocabulary and 24
        return with_architecture(recipe, **sizes, short_vocabulary=short)

    return tiny


def _byte_pairs(folder):
    pieces = ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    pieces.train_from_iterator(_TEXTS, special_tokens=special, show_progress=False)
    pieces.save_model(str(folder))
    BartTokenizer.from_pretrained(folder).save_pretrained(folder)
    return pieces.get_vocab_size()


def _bart(folder):
    sizes = {"layers": 1, "attention_heads": 4, "ffn_dim": 64}
    stacks = {f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in sizes.items()}
    config = BartConfig(vocab_size=_byte_pairs(folder), d_model=64, init_std=0.15, **stacks)
    BartForConditionalGeneration(config).save_pretrained(folder)


def _t5(folder):
    """Like Flan-T5, it has gates, an output layer of its own, and no token that starts a text."""
    pieces = ByteLevelBPETokenizer()
    special = ["<pad>", "</s>", "<unk>"]
    pieces.train_from_iterator(
        [*_TEXTS, *[" Nothing"] * 2], special_tokens=special, show_progress=False
    )
    pieces.post_processor = TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    pieces.save(str(folder / "tokenizer.json"))
    sizes = {"vocab_size": pieces.get_vocab_size(), "d_model": 64, "d_kv": 16, "d_ff": 64}
    options = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
    network = T5ForConditionalGeneration(T5Config(**sizes, **options, num_layers=1, num_heads=4))
    network.lm_head.weight = torch.nn.Parameter(torch.randn(pieces.get_vocab_size(), 64) / 4)
    network.save_pretrained(folder)


_ENCODER = {
    "hidden_size": 64,
    "num_hidden_layers": 1,
    "num_attention_heads": 4,
    "intermediate_size": 64,
    "initializer_range": 0.1,
}


def _roberta(folder):
    RobertaModel(RobertaConfig(vocab_size=_byte_pairs(folder), **_ENCODER)).save_pretrained(folder)


def _bert(folder):
    # Listed, since the WordPiece trainer gives another vocabulary in each run.
    words = set(re.findall(r"\w+|\S", " ".join([*_TEXTS, HEADLINE, *VIEWS]).lower()))
    letters = {start + letter for letter in ascii_lowercase for start in ("", "##")}
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[unused10]", *sorted(words | letters)]
    (folder / "vocab.txt").write_text("\n".join(pieces))
    BertTokenizer.from_pretrained(folder).save_pretrained(folder)
    BertModel(BertConfig(vocab_size=len(pieces), **_ENCODER)).save_pretrained(folder)


def _deberta(folder):
    """With so few buckets that distances in a short text share them."""
    _bert(folder)
    config = DebertaV2Config(
        vocab_size=BertConfig.from_pretrained(folder).vocab_size,
        **_ENCODER | {"num_hidden_layers": 2},
        pooler_hidden_size=64,
        relative_attention=True,
        position_buckets=16,
        position_biased_input=False,
        pos_att_type=["p2c", "c2p"],
        share_att_key=True,
        norm_rel_ebd="layer_norm",
        id2label=dict(enumerate(["entailment", "neutral", "contradiction"])),
        label2id={"entailment": 0, "neutral": 1, "contradiction": 2},
    )
    DebertaV2ForSequenceClassification(config).save_pretrained(folder)
