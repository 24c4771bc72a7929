"""The named ways to make a title model."""

from dataclasses import replace

from gistline.model_server.design import Architecture, Design, Search, Tokenization
from gistline.training.recipe import Recipe, Schedule, with_architecture, with_tokenization

# A pass or two over a frozen base does not overfit, so there is no dropout, which is slow on a CPU.
_BART_LORA = Recipe(
    task="titles",
    design=Design(search=Search(beams=8)),
    schedule=Schedule(
        5e-4, 16, epochs=1, label_smoothing=0.1, weight_decay=0.01, steps_per_validation=150
    ),
    base_model="facebook/bart-base",
    pair_filter="supported",
    max_pairs=20_000,
)

_RANKER = Recipe(
    task="titles",
    design=Design(),
    schedule=Schedule(3e-3, 32, epochs=2, warmup_share=0.01, weight_decay=0.05),
    trains="ranker",
    max_pairs=60_000,
    pair_filter="supported",
)

_CHECKER = Recipe(
    task="titles",
    design=Design(method="checker"),
    schedule=Schedule(1e-3, 2, epochs=1, accumulation=2, weight_decay=0.01),
    trains="part",
    base_model="cross-encoder/nli-deberta-v3-small",
    validation_pairs=60,
)

_ATTSUM = Recipe(
    task="titles",
    design=Design(
        architecture=Architecture(decoder="transformer", copy_head=True, dropout=0.1),
        tokenization=Tokenization(
            source_chars=1500, source_tokens=300, target_tokens=15, version_placeholders=True
        ),
        search=Search(beams=10, min_tokens=0, no_repeat=0, rerank=False),
    ),
    schedule=Schedule(5e-5, 8, epochs=5, accumulation=4, warmup_share=0.1),
    base_model="FacebookAI/roberta-base",
)

_ITAPE = Recipe(
    task="titles",
    design=Design(
        architecture=Architecture(
            encoder="bilstm", decoder="lstm", copy_head=True, embedding_width=100
        ),
        tokenization=Tokenization(source_chars=1500, source_tokens=400, tagged_identifiers=True),
        search=Search(beams=10, min_tokens=8, no_repeat=2, rerank=False),
    ),
    schedule=Schedule(1e-3, 32, epochs=3, max_gradient_norm=2.0),
)

_NATS = Recipe(
    task="titles",
    design=Design(
        architecture=Architecture(
            encoder="bilstm", decoder="lstm", copy_head=True, coverage=True, intra_attention=True
        ),
        tokenization=Tokenization(source_chars=1500, source_tokens=400),
        search=Search(beams=5, min_tokens=0, no_repeat=0, rerank=False),
    ),
    schedule=Schedule(1e-4, 16, epochs=35, max_gradient_norm=2.0),
)

RECIPES = {
    "bart-lora": _BART_LORA,
    "bart-copy": with_architecture(_BART_LORA, copy_head=True),
    "ranker": _RANKER,
    "checker": _CHECKER,
    "attsum": _ATTSUM,
    "attsum-lstm": with_architecture(_ATTSUM, decoder="lstm"),
    "attsum-gru": with_architecture(_ATTSUM, decoder="gru"),
    "attsum-bert": replace(_ATTSUM, base_model="google-bert/bert-base-uncased"),
    "attsum-no-copy": with_architecture(_ATTSUM, copy_head=False),
    "itape": _ITAPE,
    "nats": _NATS,
    "extsen": Recipe(task="titles", design=Design(method="oracle")),
    "lead": Recipe(task="titles", design=Design(method="lead")),
}

_SMALL_ENCODERS = {
    "FacebookAI/roberta-base": "ibm-granite/granite-embedding-30m-english",
    "google-bert/bert-base-uncased": "sentence-transformers/all-MiniLM-L6-v2",
}


def _small(recipe: Recipe) -> Recipe:
    """One pass does not overfit, so there is no dropout, which is slow on a CPU."""
    # Without the copy head a short vocabulary could not name things, and would flatter that head.
    short = 2_000 if recipe.design.architecture.copy_head else None
    recipe = with_architecture(recipe, short_vocabulary=short, pointer_width=128, dropout=0.0)
    recipe = with_tokenization(recipe, source_tokens=128, target_tokens=30)
    # Briefly trained, any of them repeats itself unless it is held to iTAPE's rules of search.
    search = _ITAPE.design.search.model_copy(update={"beams": recipe.design.search.beams})
    design = recipe.design.model_copy(update={"search": search})
    recipe = replace(recipe, design=design, primed=True)
    if not recipe.base_model:
        schedule = Schedule(2e-3, 32, epochs=3, max_gradient_norm=2.0)
        return replace(with_architecture(recipe, width=256), schedule=schedule)
    return replace(
        with_architecture(
            recipe, encoder_layers=2, frozen_embeddings=True, decoder_layers=2, feed_forward=768
        ),
        schedule=Schedule(
            1e-3, 16, epochs=1, warmup_share=0.05, encoder_rate_and_warmup=(7e-4, 0.1)
        ),
        base_model=_SMALL_ENCODERS[recipe.base_model],
    )


SMALL = {
    name: _small(recipe)
    for name, recipe in RECIPES.items()
    if name.startswith(("attsum", "itape", "nats"))
}
"""The papers' networks at a size that one core can train."""
