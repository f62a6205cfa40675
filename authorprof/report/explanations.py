"""The page of one author's explanations, with the posts highlighted."""

from collections.abc import Sequence
from heapq import nlargest
from pathlib import Path
from typing import NamedTuple
from unicodedata import bidirectional

import numpy as np

from authorprof.methods.explanation import CAUTION, ExplanationSummary, WeightedPost, WeightedPosts
from authorprof.report.pages import write_page
from authorprof.report.provenance import Provenance

_MAX_TOKEN_COUNT = 10_000  # more would make a page slow to write and to open


class _HighlightedPosts(NamedTuple):
    posts: Sequence[WeightedPost]
    """In order of the descending magnitude of their total weight."""
    max_weight: float
    """The weight at which the colour of a token saturates."""
    truncation_note: str


def write_explanation_page(
    path: Path, author_id: str, summaries: Sequence[ExplanationSummary], provenance: Provenance
) -> None:
    """Write a section for each of `summaries`, with its top features and the posts."""
    write_page(
        path,
        "explanation.html",
        provenance,
        author_id=author_id,
        sections=[(summary, _select_posts(summary.explanation.posts)) for summary in summaries],
        caution=CAUTION,
        detect_direction=_detect_direction,
    )


def _select_posts(posts: WeightedPosts) -> _HighlightedPosts:
    selected_posts, remaining_count = [], _MAX_TOKEN_COUNT
    for index in np.argsort(-np.abs(posts.values), kind="stable"):
        if remaining_count <= 0:
            break
        selected_posts.append(posts.build_item(index, remaining_count))
        remaining_count -= posts.token_counts[index]
    # Up to ten of the largest weights saturate, so that one outlier does not fade the others.
    weights = {abs(weight) for post in selected_posts for _, weight in post} - {0}
    max_weight = min(nlargest(min(10, len(weights) // 10 + 1), weights), default=1)
    token_count, note = posts.token_counts.sum(), ""
    if token_count > _MAX_TOKEN_COUNT:
        note = (
            f"Only {_MAX_TOKEN_COUNT:,} of the {token_count:,} tokens are shown. "
            "All count in the score."
        )
    return _HighlightedPosts(selected_posts, max_weight, note)


def _detect_direction(post: WeightedPost) -> str:
    """Return "rtl" if over a third of the letters of `post` run right to left, and else "ltr".

    A browser would go by the first letter, which in an Arabic post is often Latin.
    """
    classes = [bidirectional(letter) for text, _ in post for letter in text[:200]]
    return "rtl" if classes.count("AL") + classes.count("R") > classes.count("L") / 2 else "ltr"
