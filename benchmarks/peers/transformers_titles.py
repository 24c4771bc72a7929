"""Titles by transformers' `generate`: ADAPTER BASE ISSUES OUT. It prints their seconds."""

import json
import sys
import time
from pathlib import Path

import torch
from peft import PeftModel
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

adapter, base, issues, out = sys.argv[1:]
device, dtype = ("cuda", torch.float16) if torch.cuda.is_available() else ("cpu", torch.float32)
batch = 64 if device == "cuda" else 16
tokenizer = AutoTokenizer.from_pretrained(base)
model = PeftModel.from_pretrained(AutoModelForSeq2SeqLM.from_pretrained(base), adapter)
model = model.merge_and_unload().to(device, dtype)
bodies = [json.loads(line)["body"] for line in Path(issues).read_bytes().splitlines()]

titles, started = [], time.monotonic()
for at in range(0, len(bodies), batch):
    cut = {"truncation": True, "max_length": 192, "padding": True}
    inputs = tokenizer(bodies[at : at + batch], return_tensors="pt", **cut).to(device)
    ids = model.generate(**inputs, num_beams=4, max_new_tokens=18)
    titles += tokenizer.batch_decode(ids, skip_special_tokens=True)
print(time.monotonic() - started)
Path(out).write_text(json.dumps(titles))
