"""`train --from` with 50 authors of a corpus that the base model was not trained on."""

import random
from dataclasses import replace

import numpy as np

from authorprof import train
from authorprof._utils.arrays import FloatArray
from recipes.data import SEED, CorpusLoader
from recipes.studies import Tables, format_corpus_name
from recipes.studies.measures import ScoredAuthors, format_cells
from recipes.studies.refitting import load_left_out_model

_TRAIN_COUNT, _TEST_COUNT, _DRAW_COUNT = 50, 400, 5
_CORPORA = (
    *("pan16/en", "bloggers/en", "pan14-reviews/en", "genres/en-persuasion", "genres/en-moments"),
    *("genres/es-parliament", "genres/es-learners", "genres/it-forums", "genres/it-blogs"),
    *("gxg/YouTube", "genres/pt-deputies", "genres/pt-reviews"),
)


def run_study(loader: CorpusLoader) -> Tables:
    scores = {format_corpus_name(name): _measure_corpus(loader, name) for name in _CORPORA}
    scores["mean"] = np.mean(list(scores.values()), axis=0)
    header = ["Corpus", "From scratch", "Unadapted", "Adapted", "Adapted, `balanced=true`"]
    yield "adaptation", [header, *([title, *format_cells(row)] for title, row in scores.items())]


def _measure_corpus(loader: CorpusLoader, name: str) -> FloatArray:
    """Return the mean balanced accuracy on gender of each column's model, over the draws."""
    base_model, rng = load_left_out_model(loader, name), random.Random(SEED)
    authors = [
        replace(author, labels={"gender": author.labels["gender"]})
        for author in loader.load_authors([name])
        if "gender" in author.labels
    ]
    accuracies = []
    for _ in range(_DRAW_COUNT):
        sample = rng.sample(authors, min(len(authors), _TRAIN_COUNT + _TEST_COUNT))
        train_authors, test_authors = sample[:_TRAIN_COUNT], sample[_TRAIN_COUNT:]
        adapted = [train(train_authors, start=base_model, balanced=flag) for flag in (False, True)]
        profilers = [train(train_authors), base_model, *adapted]
        accuracies.append(
            [ScoredAuthors.predict(p, test_authors, "gender").balanced_accuracy for p in profilers]
        )
    means: FloatArray = np.mean(accuracies, axis=0)
    return means
