"""The recipe of each part. Its name is the part's."""

from gistline.model_server.design import Architecture, Design, Search, Tokenization
from gistline.training.recipe import Recipe, Schedule


def _judge(base_model: str) -> Recipe:
    schedule = Schedule(6e-4, 4, epochs=1, accumulation=3, weight_decay=0.01)
    design = Design(method="judge")
    return Recipe("threads", design, schedule, "part", base_model, validation_pairs=120)


RECIPES = {
    "writer": Recipe(
        task="threads",
        design=Design(
            architecture=Architecture(lora_rank=8),
            tokenization=Tokenization(source_tokens=272, target_tokens=44),
            search=Search(beams=4, min_tokens=1, no_repeat=4),
        ),
        schedule=Schedule(
            1.5e-3, 4, epochs=2, accumulation=2, weight_decay=0.01, steps_per_validation=150
        ),
        trains="part",
        base_model="google/flan-t5-large",
        validation_pairs=80,
    ),
    "judge": _judge("cross-encoder/nli-deberta-v3-base"),
    "judge-multilingual": _judge("MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"),
}
