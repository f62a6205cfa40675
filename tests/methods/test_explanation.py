"""Ranked features, weighted posts and their summaries."""

import pickle
import tracemalloc
from collections import defaultdict

import numpy as np
import pytest
from lxml import html

from authorprof import Profiler
from authorprof.methods.base import ScoreDecomposition, SpanAttributions
from authorprof.methods.explanation import Explainer
from authorprof.text.tokens import Tokens
from tests.files import TEST_DATA
from tests.report.explanations import make_explanation


def sum_by_feature(tokens, attributions):
    """The reference implementation of `Explanation.contributions`."""
    totals = defaultdict(float)
    for feature_type, *columns in attributions:
        text = tokens.text.lower() if feature_type == "word" else tokens.text
        for start, end, value in zip(*columns, strict=True):
            totals[text[start:end].replace("\n", "¶"), feature_type] += value
    return dict(sorted(totals.items(), key=lambda item: -abs(item[1])))


def test_contributions_are_sums_over_the_occurrences_of_each_feature():
    tokens = Tokens(["The violin, the VIOLIN and the harbour\nThe end\n"])
    explainer, starts, rng = Explainer(tokens), np.arange(3, 45), np.random.default_rng(0)
    for first_token in (0, 0, 4):  # one explainer serves several traits, whose words may differ
        spans = [
            ("word", tokens.starts[first_token:], tokens.ends[first_token:]),
            ("characters", np.append(starts, starts), np.append(starts + 3, starts + 2)),
        ]
        attributions = [SpanAttributions(*span, rng.normal(size=len(span[1]))) for span in spans]
        explanation = explainer.explain("team", "a", "b", ScoreDecomposition(0, 0, attributions))
        expected = sum_by_feature(tokens, attributions)
        assert [(c.text, c.kind) for c in explanation.contributions] == list(expected)
        assert [c.value for c in explanation.contributions] == pytest.approx([*expected.values()])


def test_span_value_is_divided_among_the_tokens_that_it_covers():
    tokens = Tokens(["ab cd ef\n"])
    starts = tokens.starts[:1] + 1
    attributions = [SpanAttributions("characters", starts, starts + 4, np.array([4.0]))]
    [post] = Explainer(tokens).explain("x", 1.0, None, ScoreDecomposition(4, 0, attributions)).posts
    assert post[::2] == [("ab", 2), ("cd", 2), ("ef", 0)]


def test_posts_and_contributions_behave_as_lists():
    explanation = make_explanation("a violin!\nharbour\n", {"violin": 3, "harbour": -2})
    assert explanation.posts == [[("a", 0), (" ", 0), ("violin", 3), ("!", 0)], [("harbour", -2)]]
    assert [c.text for c in explanation.contributions[::-1]] == ["harbour", "violin"]
    assert explanation.contributions[-1].value == -2
    assert pickle.loads(pickle.dumps(explanation)) == explanation != make_explanation("a\n", {})


def test_printed_explanation_shows_its_top_words():
    explanation = make_explanation("a violin!\nharbour\n", {"violin": 3, "harbour": -2})
    assert [" ".join(line.split()) for line in str(explanation).splitlines() if line] == [
        "team: red, ahead of blue",
        "Score +1.000: +0.000 from the baseline and +1.000 from 2 features.",
        "For red",
        '+3.00 ############ word "violin"',
        "For blue",
        '-2.00 ######## word "harbour"',
    ]


def test_notebook_shows_the_top_words_escaped():
    explanation = make_explanation("violin <\n", {"violin": 3, "<": -2}, label="<b>red</b>")
    tree = html.fromstring(explanation._repr_html_())
    assert [[cell.text_content() for cell in row] for row in tree.iter("tr")] == [
        ["For <b>red</b>", "type", "contribution"],
        ['"violin"', "word", "+3.00"],
        ["For blue", "type", "contribution"],
        ['"<"', "word", "-2.00"],
    ]


def test_memory_is_bounded_for_a_text_with_a_token_in_every_byte():
    profiler = Profiler.load(model=TEST_DATA / "format-1", method="ensemble")
    posts = ["😀" + "a,b!" * 50_000]
    profiler.predict([posts])  # fills the caches, which do not grow with the text
    tracemalloc.start()
    profiler.explain_traits(posts, list(profiler.traits))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes / len(posts[0]) < 170  # so the limit of 10 MB an author takes under 2 GB
