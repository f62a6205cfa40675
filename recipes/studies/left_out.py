"""The bundled recipe on each corpus, after training and calibration on all the others."""

from collections.abc import Iterator, Mapping

import numpy as np
from sklearn.metrics import roc_auc_score

from recipes.data import CORPORA, LANGUAGES, CorpusLoader
from recipes.studies import Row, Tables, format_corpus_name
from recipes.studies.measures import ScoredAuthors, format_cells
from recipes.studies.refitting import load_left_out_model

UNTUNED_CORPORA = {
    *("pan15/en", "pan14-socialmedia/en", "genres/en-trustpilot", "genres/en-calls"),
    *("genres/en-accounts", "genres/en-clothing", "pan15/it", "genres/it-blogs"),
    *("genres/it-trustpilot", "pan15/nl", "gxg/YouTube", "gxg/News", "genres/pt-reviews"),
}
"""No setting of the recipe was chosen by these corpora's scores."""

_AGE_LANGUAGES = ("en", "es")
_GROUP_YEARS = np.array([21, 29.5, 42, 57, 70])
"""A typical age in each of the five groups."""


def run_study(loader: CorpusLoader) -> Tables:
    gender: dict[str, dict[str, list[float]]] = {}
    age: dict[str, dict[str, list[float]]] = {}
    for lang in LANGUAGES:
        if lang != "ar":  # it has only one corpus with gender
            gender[lang] = {
                name: measure_gender(scored)
                for name, scored in _score_corpora(loader, lang, "gender")
            }
        if lang in _AGE_LANGUAGES:
            age[lang] = {
                name: measure_age(scored, loader.load_years(name))
                for name, scored in _score_corpora(loader, lang, "age")
            }

    header = ["Balanced accuracy", "AUC", "Called women", "Overconfidence"]
    yield "left-out", [["Corpus", *header], *_format_corpus_rows(gender)]
    header[2:] = "Distance from 50%", "Absolute overconfidence"
    yield "left-out-means", [["Corpora", *header], *_format_mean_rows(gender, [0, 0, 0.5, 0])]
    header = ["Correlation", "Bias in years", "Accuracy", "Within one group", "Overconfidence"]
    yield "left-out-age", [["Corpus", *header], *_format_corpus_rows(age)]
    header[1], header[4] = "Absolute bias", "Absolute overconfidence"
    yield "left-out-age-means", [["Corpora", *header], *_format_mean_rows(age, [0] * 5)]


def measure_gender(scored: ScoredAuthors) -> list[float]:
    auc = roc_auc_score(scored.truth, scored.probabilities[:, 1])
    female_share = scored.compute_balanced_mean(scored.predicted == 0)
    return [scored.balanced_accuracy, auc, female_share, scored.overconfidence]


def measure_age(scored: ScoredAuthors, years_by_id: Mapping[str, float]) -> list[float]:
    """An author who is not in `years_by_id` has the typical age of their group."""
    expected_years = scored.probabilities @ _GROUP_YEARS
    group_years = zip(scored.ids, _GROUP_YEARS[scored.truth], strict=True)
    true_years = np.array([years_by_id.get(author_id, years) for author_id, years in group_years])
    return [
        np.corrcoef(expected_years, true_years)[0, 1],
        np.mean(expected_years - true_years),
        scored.accuracy,
        float(np.mean(np.abs(scored.predicted - scored.truth) <= 1)),
        float(scored.probabilities.max(axis=1).mean()) - scored.accuracy,
    ]


def _score_corpora(
    loader: CorpusLoader, lang: str, trait: str
) -> Iterator[tuple[str, ScoredAuthors]]:
    for corpus in loader.load_training_corpora(CORPORA[lang]):
        if any(trait in author.labels for author in corpus.authors):
            profiler = load_left_out_model(loader, corpus.name)
            yield corpus.name, ScoredAuthors.predict(profiler, corpus.authors, trait)


def _format_corpus_rows(results: dict[str, dict[str, list[float]]]) -> list[Row]:
    return [
        [format_corpus_name(name) + "*" * (name in UNTUNED_CORPORA), *format_cells(values)]
        for by_corpus in results.values()
        for name, values in by_corpus.items()
    ]


def _format_mean_rows(
    results: dict[str, dict[str, list[float]]], origins: list[float]
) -> list[Row]:
    """Return the mean absolute distance from `origins` by language, of all and of the untuned."""
    everything = {
        name: values for by_corpus in results.values() for name, values in by_corpus.items()
    }
    untuned = {name: values for name, values in everything.items() if name in UNTUNED_CORPORA}
    return [
        [title, *format_cells(np.abs(np.subtract(list(group.values()), origins)).mean(axis=0))]
        for title, group in (results | {"all": everything, "marked *": untuned}).items()
    ]
