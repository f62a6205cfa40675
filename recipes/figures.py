"""Scores a recipe on fixed held-out authors, and compares it with the figures in figures.json."""

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from authorprof import Author, Profiler
from authorprof._utils.arrays import FloatArray
from authorprof.labels import parse_range
from authorprof.records import Label
from authorprof.storage.model import Model
from recipes.data import CORPORA, CORPUS_INFO, CorpusLoader

FIGURES_PATH = Path(__file__).with_name("figures.json")

_HELD_OUT_MODULUS = 5


class Figure(NamedTuple):
    """A score for which higher is better, and its standard error."""

    value: float
    standard_error: float


def select_held_out_authors(loader: CorpusLoader, lang: str) -> dict[str, list[Author]]:
    """Return the test authors by corpus: a fixed fifth, or all if the corpus is `held_out`."""
    return {
        name: [
            author
            for author in loader.load_corpus(name).authors
            if CORPUS_INFO[name].held_out or zlib.crc32(author.id.encode()) % _HELD_OUT_MODULUS == 0
        ]
        for name in CORPORA[lang]
    }


def measure_model(loader: CorpusLoader, model: Model) -> dict[str, Figure]:
    """Score `model`, which was trained without the held-out authors, on each corpus and trait.

    A PAN corpus is predicted by the heads for its edition, and any other by the default heads.
    """
    figures = {}
    for name, authors in select_held_out_authors(loader, model.lang).items():
        profiler = Profiler(model, loader.load_corpus(name).edition)
        profiles = profiler.predict(authors, check_language=False)
        for trait in profiler.traits:
            pairs = [
                (author.labels[trait], profile.labels[trait])
                for author, profile in zip(authors, profiles, strict=True)
                if trait in author.labels and trait in profile.labels
            ]
            if pairs:
                figures[f"{model.method} {name} {trait}"] = compute_figure(
                    *zip(*pairs, strict=True)
                )
    return figures


def compute_figure(truth: Sequence[Label], predicted: Sequence[Label]) -> Figure:
    """Return balanced accuracy, accuracy for age groups, or minus the mean absolute error."""
    weights: FloatArray = np.ones(len(truth))
    if isinstance(truth[0], str):
        scores = np.equal(truth, predicted).astype(float)
        if parse_range(truth[0]) is None:
            _, classes, counts = np.unique(truth, return_inverse=True, return_counts=True)
            weights /= counts[classes]
    else:
        scores = -np.abs(np.array(truth, float) - np.array(predicted, float))
    weights /= weights.sum()
    mean = float(weights @ scores)
    return Figure(round(mean, 4), round(float(np.linalg.norm(weights * (scores - mean))), 4))


def read_figures() -> dict[str, Figure]:
    stored = json.loads(FIGURES_PATH.read_text("utf-8"))
    return {name: Figure(*values) for name, values in stored.items()}


def write_figures(figures: Mapping[str, Figure]) -> None:
    """Store `figures`, one on each line."""
    lines = [f"{json.dumps(name)}: {json.dumps(figures[name])}" for name in sorted(figures)]
    FIGURES_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def iter_losses(stored: Mapping[str, Figure], measured: Mapping[str, Figure]) -> Iterator[str]:
    """Describe each `stored` figure that is missing, or has fallen by over one standard error."""
    for name, (value, standard_error) in stored.items():
        if name not in measured:
            yield f"{name}: was {value}, and is no longer predicted"
        elif measured[name].value < value - standard_error:
            yield f"{name}: {value} -> {measured[name].value} (standard error {standard_error})"
