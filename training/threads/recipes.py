"""The named ways to make a thread model."""

from dataclasses import replace
from itertools import product

from gistline.model_server.design import (
    EMBEDDER,
    Architecture,
    Design,
    Discussion,
    Search,
    Tokenization,
)
from gistline.training.recipe import Recipe, Schedule, with_architecture, with_tokenization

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


def _small(recipe: Recipe) -> Recipe:
    """Every one has a copy head. Without it, a decoder would not learn to quote in so few steps."""
    recipe = with_architecture(
        recipe,
        copy_head=True,
        short_vocabulary=500,
        pointer="quoting",
        pointer_width=64,
        dropout=0.0,
    )
    recipe = with_tokenization(recipe, source_tokens=224, target_tokens=150)
    discussion = recipe.design.discussion.model_copy(update={"comment_tokens": 36})
    design = recipe.design.model_copy(update={"discussion": discussion})
    recipe = replace(recipe, design=design, base_model=EMBEDDER)
    if design.architecture.encoder == "bilstm":
        schedule = Schedule(3e-3, 16, epochs=2, max_steps=1_250, max_gradient_norm=2.0)
        return replace(with_architecture(recipe, width=128, embedding_width=32), schedule=schedule)
    return replace(
        with_architecture(
            recipe, encoder_layers=2, frozen_embeddings=True, decoder_layers=1, feed_forward=384
        ),
        schedule=Schedule(
            1e-3,
            8,
            epochs=2,
            max_steps=2_500,
            warmup_share=0.05,
            encoder_rate_and_warmup=(3e-4, 0.05),
            label_smoothing=0.1,
        ),
    )


SMALL = {name: _small(recipe) for name, recipe in RECIPES.items() if recipe.base_model == _BERT}
"""The thesis's networks at a size that one core can train."""
