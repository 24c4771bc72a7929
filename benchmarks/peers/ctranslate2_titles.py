"""Titles by CTranslate2 in int8, a replica a core and batches by length: MODEL ISSUES OUT."""

import json
import os
import sys
from pathlib import Path

import ctranslate2
from tokenizers import Tokenizer

folder, issues, out = sys.argv[1:]
tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
tokenizer.enable_truncation(192)
threads = {"inter_threads": len(os.sched_getaffinity(0)), "intra_threads": 1}
model = ctranslate2.Translator(folder, compute_type="int8", **threads)
bodies = [json.loads(line)["body"] for line in Path(issues).read_bytes().splitlines()]

results = model.translate_batch(
    [tokenizer.encode(f" {body}").tokens for body in bodies],
    target_prefix=[["<s>"]] * len(bodies),
    beam_size=4,
    max_decoding_length=18,
    max_batch_size=16,
)
ids = [[tokenizer.token_to_id(t) or 0 for t in result.hypotheses[0]] for result in results]
Path(out).write_text(json.dumps(tokenizer.decode_batch(ids)))
