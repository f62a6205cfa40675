"""Trains the bundled DE+SVM and SPI models with `authorprof.train`, as papers.toml describes."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from authorprof import HeadSpec, train
from authorprof.editions import EDITIONS
from authorprof.records import Corpus
from authorprof.storage.model import Model
from recipes.data import CORPORA, SEED, CorpusLoader, restore_age_labels
from recipes.vectors import load_word_vectors

_DIRECTORY = Path(__file__).parent
RECIPES = tomllib.loads((_DIRECTORY / "papers.toml").read_text("utf-8"))
"""Each recipe, by language and then by method."""

_NEUTRAL_CORPUS = "neutral"
_NEUTRAL_AUTHOR_STEP = 3


def train_paper_model(loader: CorpusLoader, lang: str, method: str) -> Model:
    """Return the bundled model of `method`, which is "de-svm" or "spi", for `lang`."""
    corpora = load_paper_corpora(loader, lang, method)
    return restore_age_labels(train(corpora, **build_paper_keywords(loader, lang, method)).model)


def load_paper_corpora(loader: CorpusLoader, lang: str, method: str) -> list[Corpus]:
    """Return the corpora that the heads of a recipe name."""
    names = {name for head in list_heads(lang, method) for name in head.corpora}
    corpora = loader.load_training_corpora([name for name in CORPORA[lang] if name in names])
    if neutral_names := RECIPES[lang][method].get("neutral"):
        corpora.append(make_neutral_corpus(loader.load_training_corpora(neutral_names)))
    return corpora


def build_paper_keywords(loader: CorpusLoader, lang: str, method: str) -> dict[str, Any]:
    """Return the keyword arguments of `train` for a recipe."""
    return {
        "method": method,
        "heads": list_heads(lang, method),
        "lang": lang,
        "person": "person",
        "vectors": load_word_vectors(loader, lang) if method == "de-svm" else None,
        "seed": SEED,
        **RECIPES[lang][method].get("settings", {}),
    }


def list_heads(lang: str, method: str) -> list[HeadSpec]:
    """Return the heads of papers.toml, and those for PAN 2015 if it has the language."""
    heads = [_parse_head(**table) for table in RECIPES[lang][method]["head"]]
    if lang in EDITIONS[2015].languages:
        traits = EDITIONS[2015].get_traits(lang)
        heads.append(HeadSpec(traits, [f"pan15/{lang}"], **RECIPES["pan15"][method]))
    return heads


def make_neutral_corpus(corpora: Sequence[Corpus]) -> Corpus:
    """Return some authors of `corpora`, who have no known gender, once with each gender.

    An SVM may give one label to all authors of a genre that it has never seen. These examples keep
    their genres near the decision boundary, and teach nothing else.
    """
    authors = [
        replace(author, id=f"{author.id} {gender}", labels={"gender": gender})
        for corpus in corpora
        for author in corpus.authors[::_NEUTRAL_AUTHOR_STEP]
        for gender in ("female", "male")
    ]
    return Corpus(_NEUTRAL_CORPUS, authors)


def _parse_head(lexicon: str | None = None, **arguments: Any) -> HeadSpec:
    """Return a head of papers.toml. With a `lexicon`, only its whole words get a weight."""
    head = HeadSpec(**arguments)
    if lexicon is None:
        return head
    categories = tomllib.loads((_DIRECTORY / "lexicons" / f"{lexicon}.toml").read_text("utf-8"))
    terms = " ".join(text for each in categories["category"] for text in each["terms"].values())
    only_words = " ".join(filter(str.isalpha, terms.split()))
    return replace(head, settings={**head.settings, "only_words": only_words})
