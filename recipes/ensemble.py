"""Trains the bundled ensembles with `authorprof.train`, as the files in settings/ describe them."""

import pickle
import tomllib
from pathlib import Path
from typing import Any

from authorprof import HeadSpec, train
from authorprof.methods.ensemble.lexicon import Lexicon
from authorprof.methods.ensemble.transfer import CrossLingualData
from authorprof.methods.fitting.vocabulary import select_vocabulary
from authorprof.storage.model import Model
from authorprof.text.normalization import normalize_authors
from recipes.data import CORPORA, SEED, CorpusLoader, restore_age_labels
from recipes.lexicons import load_lexicon
from recipes.lexicons.towns import build_town_lexicon
from recipes.vectors import load_word_vectors

MULTILINGUAL_VECTORS = "minishlab/potion-multilingual-128M"

_TRANSFER_TRAITS = ("gender", "age")
_UNRELIABLE_CORPUS = "genres/it-blogs"
"""Its texts come from a few large blogs, so it shows their topics more than it shows gender."""
_COMMON_WORD_COUNT = 12_000


def train_ensemble(loader: CorpusLoader, lang: str) -> Model:
    """Return the bundled ensemble of `lang`."""
    profiler = train(
        loader.load_training_corpora(CORPORA[lang]), **build_train_keywords(loader, lang)
    )
    return restore_age_labels(profiler.model)


def build_train_keywords(loader: CorpusLoader, lang: str) -> dict[str, Any]:
    """Return the keyword arguments of `train` for the bundled ensemble of `lang`."""
    recipe = read_recipe(lang)
    lexicon = sum(map(load_lexicon, recipe["lexicons"]), Lexicon())
    if countries := recipe.get("countries"):
        tweets = normalize_authors(
            [author.posts for author in loader.load_authors([f"pan17/{lang}"])]
        )
        common_words = select_vocabulary(tweets.texts, _COMMON_WORD_COUNT)
        lexicon += build_town_lexicon(countries, lang == "ar", common_words)
    transfer = None
    if recipe.get("transfer", True):
        summaries = [summarize_language(loader, other) for other in CORPORA if other != lang]
        transfer = sum(summaries, CrossLingualData(MULTILINGUAL_VECTORS))
    return {
        "heads": [HeadSpec(**head) for head in recipe["head"]],
        "lang": lang,
        "domain": "domain",
        "person": "person",
        "vectors": load_word_vectors(loader, lang),
        "out_of_domain_vectors": recipe.get("out_of_domain_vectors"),
        "lexicon": lexicon,
        "transfer": transfer,
        "seed": SEED,
        **recipe.get("settings", {}),
    }


def read_recipe(lang: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "settings" / f"{lang}.toml").read_text("utf-8"))


def summarize_language(loader: CorpusLoader, lang: str) -> CrossLingualData:
    """Return the cross-lingual transfer statistics of the corpora of `lang`.

    The result is kept in the cache directory. Delete it there after a change to the training code.
    """
    path = loader.cache_directory / f"transfer-{lang}.pickle"
    if not path.exists():
        names = [name for name in CORPORA[lang] if name != _UNRELIABLE_CORPUS]
        corpora = loader.exclude_authors(()).load_training_corpora(names)
        summary = CrossLingualData.from_corpora(
            corpora, _TRANSFER_TRAITS, MULTILINGUAL_VECTORS, SEED
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(summary))
    cached: CrossLingualData = pickle.loads(path.read_bytes())
    return cached
