"""The false discoveries of `authorprof keywords`, and its power, on real text."""

from statistics import fmean

import numpy as np
from scipy import sparse

from authorprof._utils.arrays import BoolArray, FloatArray
from authorprof.analysis.keywords import select_authors
from authorprof.analysis.term_statistics import build_spline_basis, count_terms, find_associations
from recipes.data import SEED, CorpusLoader
from recipes.studies import Row, Tables

CORPORA = ("genres/en-persuasion", "pan17/es")
SHUFFLE_COUNT, PLANTING_COUNT = 200, 50
SMALL_CLASS_SIZE = 20


def run_study(loader: CorpusLoader) -> Tables:
    results = [measure_corpus(loader, name) for name in CORPORA]
    rows: list[Row] = [[name, *(result[name] for result in results)] for name in results[0]]
    yield "keywords", [["", *(f"`{name}`" for name in CORPORA)], *rows]


def measure_corpus(loader: CorpusLoader, name: str) -> dict[str, str]:
    """Count the terms once, and test them against shuffled and simulated labels."""
    authors = loader.load_authors([name])
    genders = [author.labels.get("gender") for author in authors]
    rows, texts, _ = select_authors(authors, {"gender": genders})
    is_female = np.array([genders[row] == "female" for row in rows])
    _, counts, token_counts = count_terms(texts)
    values, length_basis = counts.astype(float).log1p(), build_spline_basis(token_counts)
    rng = np.random.default_rng(SEED)

    def find_terms(
        labels: BoolArray, terms: sparse.csc_array = values, *controls: FloatArray
    ) -> list[int]:
        targets = np.column_stack([labels, ~labels]).astype(float)
        return list(find_associations(terms, targets, [length_basis, *controls]).term_indices)

    def insert_term(is_member: BoolArray) -> sparse.csc_array:
        """Prepend a term that 10% of the members and 2% of the other authors use once."""
        is_user = rng.random(len(rows)) < np.where(is_member, 0.1, 0.02)
        return sparse.hstack([sparse.csc_array(np.log1p(1.0 * is_user[:, None])), values], "csc")

    def draw_confounded_labels() -> BoolArray:
        """Draw a label that depends on gender, and not otherwise on the text."""
        labels: BoolArray = rng.random(len(rows)) < np.where(is_female, 0.9, 0.1)
        return labels

    shuffles = [rng.permutation(is_female) for _ in range(SHUFFLE_COUNT)]
    small_classes = [rng.permutation(len(rows)) < SMALL_CLASS_SIZE for _ in range(PLANTING_COUNT)]
    confounded = [draw_confounded_labels() for _ in range(PLANTING_COUNT)]
    control = is_female[:, None].astype(float)
    outcomes = {
        "Any term, shuffled labels": (find_terms(labels) for labels in shuffles),
        f"Any term, a random class of {SMALL_CLASS_SIZE}": map(find_terms, small_classes),
        "Any term, a confounded label": map(find_terms, confounded),
        "The same, with `--control`": (
            find_terms(labels, values, control) for labels in confounded
        ),
        "The planted term is found": (
            0 in find_terms(labels, insert_term(labels)) for labels in shuffles[:PLANTING_COUNT]
        ),
    }
    sizes = {
        "Authors": len(rows),
        "Terms": values.shape[1],
        "Terms for gender": len(find_terms(is_female)),
    }
    rates = {measure: f"{fmean(map(bool, runs)):.1%}" for measure, runs in outcomes.items()}
    return {measure: str(size) for measure, size in sizes.items()} | rates
