import pytest
import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import BartConfig, BartForConditionalGeneration, BartTokenizer

from tests.support import write_lines

PARTS = ["sidebar", "editor", "toolbar", "preview", "exporter", "calendar"]
FAULTS = ["freezes", "crashes", "flickers", "vanishes"]
ISSUES = [
    {
        "id": f"{part}-{fault}",
        "title": f"The {part} {fault} after an update",
        "body": f"Ever since the last update the {part} {fault} when I open a long note in it.",
    }
    for part in PARTS
    for fault in FAULTS
]


@pytest.fixture(scope="session")
def issues(tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("data") / "issues.jsonl", *ISSUES)


@pytest.fixture(scope="session")
def tiny_bart(tmp_path_factory):
    """An untrained BART, small enough to train in seconds."""
    folder = tmp_path_factory.mktemp("tiny-bart")
    pieces = ByteLevelBPETokenizer()
    texts = [f" {issue[field]}" for issue in ISSUES for field in ("title", "body")]
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    pieces.train_from_iterator(texts, special_tokens=special, show_progress=False)
    pieces.save_model(str(folder))
    BartTokenizer.from_pretrained(folder).save_pretrained(folder)
    sizes = {"layers": 1, "attention_heads": 4, "ffn_dim": 64}
    stacks = {f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in sizes.items()}
    config = BartConfig(vocab_size=pieces.get_vocab_size(), d_model=64, init_std=0.15, **stacks)
    config.normalize_before = False  # CTranslate2 reads this key of the published configs.
    torch.manual_seed(0)
    BartForConditionalGeneration(config).save_pretrained(folder)
    return folder


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GISTLINE_CACHE", str(tmp_path / "cache"))
