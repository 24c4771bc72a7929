"""The judge as it is trained: DeBERTa under a LoRA adapter, with one output for each question.

It computes what transformers' DeBERTa does, but for the distances that occur in the batch only.
Shapes: B texts, L tokens, R distances, D features, H heads of E features, Q questions.
"""

from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForSequenceClassification

from gistline.model_server.hub import quiet_transformers
from gistline.model_server.judge.positions import distance_rows
from gistline.model_server.judge.questions import QUESTIONS

_ADAPTED_LAYERS = (
    r"(attention\.self\.\w+_proj|attention\.output\.dense|(intermediate|output)\.dense)"
)
_NLI_LABELS = ("entailment", "neutral", "contradiction")  # As the first three questions.
_HIDDEN = -1e9


class JudgeNetwork(nn.Module):
    def __init__(self, base: Path, rank: int, frozen_share: float = 0.5) -> None:
        """That share of the layers, the lowest, get no adapter, and so need no gradient."""
        super().__init__()
        quiet_transformers()
        nli = AutoModelForSequenceClassification.from_pretrained(base, dtype=torch.float32)
        count = nli.config.num_hidden_layers
        self._frozen = int(frozen_share * count)
        layers = "|".join(map(str, range(self._frozen, count)))
        targets = rf".*\.layer\.({layers})\.{_ADAPTED_LAYERS}"
        lora = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets)
        self.adapted = get_peft_model(nli, lora)
        width = nli.config.hidden_size
        self.head = nn.Linear(2 * width, len(QUESTIONS))
        rows = [nli.config.label2id[label] for label in _NLI_LABELS]
        with torch.no_grad():
            self.head.weight.zero_()[: len(rows), :width] = nli.classifier.weight[rows]
            self.head.bias.zero_()[: len(rows)] = nli.classifier.bias[rows]

    def lower_layers(self) -> nn.Module:
        layers: nn.ModuleList = self.adapted.get_base_model().deberta.encoder.layer
        return layers[: self._frozen]

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def forward(self, ids_BL: Tensor, real_BL: Tensor) -> Tensor:
        """The logits, of shape BQ."""
        x_BLD = self.states(ids_BL, (~real_BL)[:, None] * _HIDDEN)
        mean_BD = (x_BLD * real_BL[..., None]).sum(1) / real_BL.sum(1, keepdim=True)
        return self.logits(x_BLD[:, 0], mean_BD)

    def states(self, ids_BL: Tensor, hidden_BLL: Tensor) -> Tensor:
        """`hidden_BLL` is added to the attention's scores."""
        nli = self.adapted.get_base_model()
        embeddings, encoder = nli.deberta.embeddings, nli.deberta.encoder
        x_BLD: Tensor = embeddings.LayerNorm(embeddings.word_embeddings(ids_BL))
        rows_R = torch.from_numpy(distance_rows(ids_BL.shape[1], nli.config)).to(self.device)
        distances_RD = encoder.get_rel_embedding()[rows_R]
        for layer in encoder.layer:
            mixed_BLD = _attend(layer.attention.self, x_BLD, distances_RD, hidden_BLL)
            x_BLD = layer.attention.output.LayerNorm(
                x_BLD + layer.attention.output.dense(mixed_BLD)
            )
            wide = functional.gelu(layer.intermediate.dense(x_BLD))
            x_BLD = layer.output.LayerNorm(x_BLD + layer.output.dense(wide))
        return x_BLD

    def logits(self, first_BD: Tensor, mean_BD: Tensor) -> Tensor:
        first_BD = functional.gelu(self.adapted.get_base_model().pooler.dense(first_BD))
        logits_BQ: Tensor = self.head(torch.cat([first_BD, mean_BD], dim=1))
        return logits_BQ


def _attend(own: Any, x_BLD: Tensor, distances_RD: Tensor, hidden_BLL: Tensor) -> Tensor:
    """Disentangled attention: a score adds word to word, word to distance and distance to word."""
    heads, count, length = own.num_attention_heads, *x_BLD.shape[:2]
    scale = (3 * own.attention_head_size) ** -0.5

    def by_head(x: Tensor) -> Tensor:
        return x.reshape(-1, heads, own.attention_head_size).transpose(0, 1).contiguous()

    def by_place(scores_HNR: Tensor) -> Tensor:
        """Token i has its score for token j at the distance L - 1 + j - i."""
        width = scores_HNR.shape[-1]
        strides = count * length * width, length * width, width - 1, 1
        return scores_HNR.as_strided((heads, count, length, length), strides, length - 1)

    q_HNE, k_HNE = by_head(own.query_proj(x_BLD) * scale), by_head(own.key_proj(x_BLD))
    keys_HER = by_head(own.key_proj(distances_RD.flip(0))).mT
    queries_HER = by_head(own.query_proj(distances_RD) * scale).mT
    shape = heads, count, length, -1
    scores_HBLL = q_HNE.view(shape) @ k_HNE.view(shape).mT
    scores_HBLL += by_place(q_HNE @ keys_HER)
    scores_HBLL += by_place(k_HNE @ queries_HER).mT
    scores_HBLL += hidden_BLL
    mixed_HBLE = scores_HBLL.softmax(-1) @ by_head(own.value_proj(x_BLD)).view(shape)
    return mixed_HBLE.permute(1, 2, 0, 3).flatten(2)
