"""Write the files that `Bart` runs."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from model_server.bart.layers import encoder_graph, step_graph

_FIRST_POSITION = 2  # BART's table of positions starts with two unused rows.


def export_bart(network: Any, shortlist: Sequence[int], out: Path) -> None:
    """`network` is transformers' model. Without a shortlist, any body may use any token."""
    config = network.config
    weights = {name: w.float().numpy() for name, w in network.model.state_dict().items()}
    weights["output.weight"] = network.lm_head.weight.detach().float().numpy()
    weights["output.bias"] = network.final_logits_bias.float().numpy()[0]
    common = np.unique(shortlist or range(config.vocab_size))
    out.mkdir(exist_ok=True)
    encoder_graph(weights, config).save(out / "encoder.onnx")
    step_graph(weights, config, common).save(out / "step.onnx")
    tables = {"common": common, "tokens": weights["output.weight"], "bias": weights["output.bias"]}
    for side in ("encoder", "decoder"):
        tables[side] = weights[f"{side}.embed_positions.weight"][_FIRST_POSITION:]
    for name, table in tables.items():
        np.save(out / f"{name}.npy", table)
    (out / "sizes.json").write_text(json.dumps({"heads": config.decoder_attention_heads}))
