"""The recipe of each part. Its name is the part's."""

from model_server.design import Design, Search, Tokenization
from training.recipe import Recipe, Schedule


def _judge(base_model: str) -> Recipe:
    schedule = Schedule(6e-4, 4, epochs=1, accumulation=3, weight_decay=0.01)
    design = Design(method="judge")
    return Recipe("threads", design, schedule, "part", base_model, validation_pairs=120)


RECIPES = {
    "writer": Recipe(
        task="threads",
        design=Design(
            tokenization=Tokenization(source_tokens=272, target_tokens=40),
            search=Search(beams=4, min_tokens=6, no_repeat=3),
        ),
        schedule=Schedule(
            7e-4, 4, epochs=2, accumulation=2, weight_decay=0.01, steps_per_validation=200
        ),
        trains="part",
        base_model="facebook/bart-base",
        validation_pairs=80,
    ),
    "judge": _judge("cross-encoder/nli-deberta-v3-base"),
    "judge-multilingual": _judge("MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"),
}
