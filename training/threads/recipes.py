"""The named ways to make a thread model."""

from itertools import product

from gistline.model_server.design import (
    EMBEDDER,
    Architecture,
    Design,
    Discussion,
    Search,
    Tokenization,
)
from gistline.training.recipe import Recipe, Schedule, with_architecture

_BERT = "google-bert/bert-base-multilingual-cased"
_SEARCH = Search(beams=5, min_tokens=5, no_repeat=3, until_best_ends=True)
_TOKENS = Tokenization(source_tokens=512, target_tokens=200)


def _thesis(comments: int, attention: bool, title: bool) -> Recipe:
    architecture = Architecture(
        decoder="transformer", decoder_layers=6, social_attention=attention, dropout=0.1
    )
    return Recipe(
        task="threads",
        design=Design(
            architecture=architecture,
            tokenization=_TOKENS,
            search=_SEARCH,
            discussion=Discussion(title_in_target=title, comments_in_target=comments),
        ),
        schedule=Schedule(
            3e-4,
            2,
            epochs=20,
            accumulation=4,
            warmup_share=0.05,
            encoder_rate_and_warmup=(2e-5, 0.1),
            label_smoothing=0.1,
            steps_per_validation=2000,
        ),
        base_model=_BERT,
        validation_pairs=48,
    )


# The thesis's table 3.1, in its order.
_VARIANTS = product((1, 3), (False, True), (True, False))

# NATS. It takes only its vocabulary from the base model.
_SEQ2SEQ = Recipe(
    task="threads",
    design=Design(
        architecture=Architecture(
            encoder="bilstm", decoder="lstm", copy_head=True, coverage=True, intra_attention=True
        ),
        tokenization=_TOKENS,
        search=_SEARCH,
    ),
    schedule=Schedule(1e-3, 4, epochs=20, max_gradient_norm=2.0),
    base_model=_BERT,
    validation_pairs=48,
)

_BART_SOCIAL = Recipe(
    task="threads",
    design=Design(
        architecture=Architecture(social_attention=True),
        tokenization=Tokenization(source_tokens=384, target_tokens=160),
        search=_SEARCH.model_copy(update={"min_tokens": 120}),
        discussion=Discussion(comment_tokens=52, reads_likes=True, languages=("en",)),
    ),
    schedule=Schedule(
        5e-4,
        4,
        epochs=3,
        warmup_share=0.05,
        label_smoothing=0.1,
        weight_decay=0.01,
        steps_per_validation=150,
    ),
    base_model="facebook/bart-base",
    validation_pairs=64,
)

RECIPES = {
    "bart-social": _BART_SOCIAL,
    "bart-unweighted": with_architecture(_BART_SOCIAL, social_attention=False),
    **{f"thesis-{number}": _thesis(*variant) for number, variant in enumerate(_VARIANTS, 1)},
    "seq2seq": _SEQ2SEQ,
    "viewpoints": Recipe("threads", Design(method="viewpoints"), base_model=EMBEDDER),
    "centroid": Recipe("threads", Design(method="centroid"), base_model=EMBEDDER),
    "most-liked": Recipe("threads", Design(method="most-liked")),
    "lead": Recipe("threads", Design(method="lead")),
}
