"""The network's part of a summary by transformers: BASE SENTENCES. It prints its seconds."""

import json
import sys
import time
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

base, file = sys.argv[1:]
device, dtype = ("cuda", torch.float16) if torch.cuda.is_available() else ("cpu", torch.float32)
tokenizer = AutoTokenizer.from_pretrained(base)
model = AutoModel.from_pretrained(base).to(device, dtype)
sentences = sorted(json.loads(Path(file).read_bytes()), key=len)

started = time.monotonic()
with torch.inference_mode():
    for at in range(0, len(sentences), 256):
        cut = {"truncation": True, "max_length": 64, "padding": True}
        inputs = tokenizer(sentences[at : at + 256], return_tensors="pt", **cut).to(device)
        states, real = model(**inputs).last_hidden_state, inputs["attention_mask"][..., None]
        ((states * real).sum(1) / real.sum(1)).cpu()
print(time.monotonic() - started)
