"""The baseline for `authorprof keywords`: scattertext's log-odds z-scores for gender.

scattertext needs its own environment, with Python 3.11 and `pip install scattertext six`. The
terms are its words and bigrams that at least five authors use, and the p-values are corrected by
Benjamini-Hochberg, as in `authorprof keywords`.

Usage: python keywords_baseline.py CORPUS [SHUFFLE_COUNT]

CORPUS is a PAN 2017 language directory, or a CSV file with the columns author, text and gender.
"""

import sys
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import scattertext
from scipy import stats


def read_authors(corpus: Path) -> Any:
    """Return a frame with one row per labelled author, and the columns text and gender."""
    if corpus.is_file():
        posts = pd.read_csv(corpus).dropna(subset=["text", "gender"])
        return posts.groupby("author").agg({"text": "\n".join, "gender": "first"})
    rows = []
    for line in (corpus / "truth.txt").read_text().splitlines():
        author_id, gender, *_ = line.split(":::")
        documents = ElementTree.parse(corpus / f"{author_id}.xml").iter("document")
        rows.append(("\n".join(document.text or "" for document in documents), gender))
    return pd.DataFrame(rows, columns=["text", "gender"])


def count_significant_terms(counts: Any, is_female: Any) -> int:
    """Count the terms of a (n_authors, n_terms) matrix with an adjusted p-value up to 0.05."""
    scorer = scattertext.LogOddsRatioUninformativeDirichletPrior()
    z_scores = scorer.get_scores(is_female @ counts, ~is_female @ counts)
    return int((stats.false_discovery_control(2 * stats.norm.sf(abs(z_scores))) <= 0.05).sum())


def main(corpus: str, shuffle_count: str = "0") -> None:
    authors = read_authors(Path(corpus))
    parse = scattertext.whitespace_nlp_with_sentences
    builder = scattertext.CorpusFromPandas(authors, "gender", "text", nlp=parse)
    counts = builder.build().get_term_doc_mat()
    counts = counts[:, counts.getnnz(axis=0) >= 5]
    is_female = (authors["gender"] == "female").to_numpy()
    print(f"{count_significant_terms(counts, is_female)} of {counts.shape[1]} terms")
    rng = np.random.default_rng(0)
    shuffles = (rng.permutation(is_female) for _ in range(int(shuffle_count)))
    if term_counts := [count_significant_terms(counts, shuffle) for shuffle in shuffles]:
        print(f"Shuffles with any term: {np.mean(np.array(term_counts) > 0):.1%}")
        print(f"Median number of terms: {np.median(term_counts):.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
