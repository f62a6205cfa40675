"""What each mechanism of the bundled recipe adds on left-out corpora."""

from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from authorprof.methods.ensemble.lexicon import Lexicon
from authorprof.methods.ensemble.train import EnsembleLearner
from recipes.data import CorpusLoader
from recipes.studies import Tables
from recipes.studies.left_out import UNTUNED_CORPORA, measure_age, measure_gender
from recipes.studies.measures import ScoredAuthors, format_cells
from recipes.studies.refitting import RecipeRefitter, get_refitter

_GENDER_LANGUAGES = ("it", "pt")
"""The two languages that are the fastest to refit."""


def run_gender_study(loader: CorpusLoader) -> Tables:
    results = defaultdict(list)
    for lang in _GENDER_LANGUAGES:
        bundled = get_refitter(loader, lang)
        variants = {
            "bundled": bundled,
            "without cross-lingual transfer": _replace_inputs(bundled, transfer=None),
            "without the lexicon": _replace_inputs(bundled, lexicon=Lexicon()),
            "all corpora pooled in one expert": _replace_settings(bundled, in_domain="all"),
        }
        for title, refitter in variants.items():
            for _, scored in _score_left_out_corpora(refitter, "gender"):
                results[title].append(measure_gender(scored))
    header = ["Recipe", "Balanced accuracy", "AUC", "Distance from 50%", "Absolute overconfidence"]
    means = {
        title: np.abs(np.subtract(rows, [0, 0, 0.5, 0])).mean(axis=0)
        for title, rows in results.items()
    }
    yield "ablation", [header, *([title, *format_cells(row)] for title, row in means.items())]


def run_age_study(loader: CorpusLoader) -> Tables:
    bundled = get_refitter(loader, "en")
    variants = {
        "bundled": bundled,
        "without the lexicon": _replace_inputs(bundled, lexicon=Lexicon()),
        "`statement_exponent=0`": _replace_settings(bundled, statement_exponent=0),
        "`shape_share=0`": _replace_settings(bundled, shape_share=0),
        "`embedding_share=0`": _replace_settings(bundled, embedding_share=0),
    }
    rows = [["Recipe", "All corpora", "Marked *"]]
    for title, refitter in variants.items():
        correlations = {
            name: measure_age(scored, loader.load_years(name))[0]
            for name, scored in _score_left_out_corpora(refitter, "age")
        }
        groups = correlations.keys(), correlations.keys() & UNTUNED_CORPORA
        means = [float(np.mean([correlations[name] for name in group])) for group in groups]
        rows.append([title, *format_cells(means)])
    yield "ablation-age", rows


def _score_left_out_corpora(
    refitter: RecipeRefitter, trait: str
) -> Iterator[tuple[str, ScoredAuthors]]:
    """Yield each corpus that has `trait`, as predicted by a head fitted without its domain."""
    authors = refitter.dataset.authors
    for domain in dict.fromkeys(author.domain for author in authors if trait in author.labels):
        excluded = [author for author in authors if author.domain == domain]
        profiler = refitter.fit([author.id for author in excluded], [trait])
        for name in dict.fromkeys(author.corpora[0] for author in excluded):
            yield name, ScoredAuthors.predict(profiler, refitter.get_authors(name), trait)


def _replace_inputs(refitter: RecipeRefitter, **inputs: Any) -> RecipeRefitter:
    assert isinstance(refitter.learner, EnsembleLearner)
    variant, learner = copy(refitter), copy(refitter.learner)
    variant.learner, learner.inputs = learner, learner.inputs._replace(**inputs)
    return variant


def _replace_settings(refitter: RecipeRefitter, **settings: Any) -> RecipeRefitter:
    variant = copy(refitter)
    variant.head_specs = [
        replace(spec, settings={**spec.settings, **settings}) for spec in refitter.head_specs
    ]
    return variant
