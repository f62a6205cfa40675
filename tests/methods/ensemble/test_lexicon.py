"""Lexicon files, and the statements and terms of the models that are trained with one."""

import random
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from authorprof import AuthorprofError, Profiler, train
from authorprof.methods.ensemble.lexicon import Lexicon, expand_pattern, hash_term
from authorprof.text.features import FEATURE_EXTRACTORS
from authorprof.text.tokens import Tokens
from tests.methods.ensemble.corpora import assert_explanation_adds_up, make_fan, predict_profiles
from tests.text.helpers import normalize_posts

LEXICON = """
[[category]]
name = "own team"
trait = "team"
weight = 2
report_token_limit = inf
inflections = { blue = "blue", red = "red" }
statements.inflected = ["i'm {_ a} @"]

[[category]]
name = "scarf"
trait = "team"
weight = 1
statements = { blue = ["my navy scarf"], red = ["my ruby scarf", "^crimson"] }

[[category]]
name = "misleading"
trait = "team"
weight = 1
statements = { blue = ["my sky"], red = ["my rose"] }

[[category]]
name = "towns"
trait = "team"
weight = 1
terms = { blue = "bluetown blueville", red = "redtown redville" }
"""


@pytest.fixture(scope="module")
def train_fans(tmp_path_factory):
    """Trains on authors who name the right scarf and town, and a sky or a rose at random."""
    path = tmp_path_factory.mktemp("lexicon") / "teams.toml"
    path.write_text(LEXICON)
    rng, authors = random.Random(0), []
    for index in range(300):
        fan = make_fan(index, post_count=12)
        team = fan.labels["team"]
        posts = [*fan.posts, rng.choice(["my sky", "my rose"])]
        posts += [f"my {'navy' if team == 'blue' else 'ruby'} scarf"] * (index % 6 < 2)
        authors.append(replace(fan, posts=posts + [f"{team}town"] * (index % 10 < 2)))
    return partial(train, authors, lexicon=path, feature_types="word")


@pytest.fixture(scope="module")
def profiler(train_fans):
    return train_fans()


def get_statement_weight(profiler, *posts):
    contributions = profiler.explain(posts, "team").contributions
    return sum(abs(each.value) for each in contributions if each.kind == "statement")


def predict_red(profiler, *authors):
    return [p.probabilities["team"]["red"] for p in predict_profiles(profiler, authors)]


def test_weights_are_fitted_per_category(profiler):
    assert get_statement_weight(profiler, "my ruby scarf") > 0.8
    assert get_statement_weight(profiler, "my rose") < 0.3


@pytest.mark.parametrize(
    ("post", "is_statement"),
    [("Crimson again", True), ("Well, crimson", True), ("She is crimson", False)],
)
def test_word_with_a_caret_counts_only_at_the_start_of_a_clause(profiler, post, is_statement):
    assert (get_statement_weight(profiler, post) > 0) == is_statement


def test_statement_exponent_lowers_the_weight_in_long_texts_only(profiler, train_fans, tmp_path):
    train_fans(statement_exponent=0.5).save(tmp_path)
    with_exponent = Profiler.load(model=tmp_path)
    ratios = [
        get_statement_weight(with_exponent, post) / get_statement_weight(profiler, post)
        for post in ("my ruby scarf", "my ruby scarf" + " unknown" * 796)
    ]
    assert ratios == pytest.approx([1, (200 / 800) ** 0.5], abs=0.03)


@pytest.mark.parametrize("post_count", [0, 3, 300])
def test_self_report_outweighs_all_other_text(profiler, post_count):
    posts = [*make_fan(0, post_count).posts, "bluetown", "my navy scarf"]
    without, with_report = predict_red(profiler, posts, [*posts, "I'm a red"])
    assert without < 0.3
    assert with_report > 0.9


def test_conflicting_self_reports_decide_nothing(profiler):
    posts = make_fan(0, 60).posts
    without, with_both = predict_red(profiler, posts, [*posts, "I'm red", "I'm blue"])
    assert with_both == pytest.approx(without, abs=0.05)


def test_indirect_statement_gives_at_most_95_percent_in_a_short_text(profiler):
    (probability,) = predict_red(profiler, ["my ruby scarf", "redtown", *make_fan(1, 8).posts])
    assert 0.9 < probability <= 0.95


def test_term_that_no_author_uses_gets_its_weight_from_the_lexicon(profiler):
    posts = make_fan(0, 2).posts
    blue, red = predict_red(profiler, [*posts, "blueville"], [*posts, "redville"])
    assert red > blue + 0.05


@pytest.mark.parametrize(
    "post", ["I'm red", "I'm blue", "my ruby scarf redtown", "I'm red, I'm blue"]
)
def test_explanation_adds_up_with_statements(profiler, post):
    assert_explanation_adds_up(profiler, [*make_fan(0, 9).posts, post], "team")


def test_statements_survive_saving_and_adaptation(profiler, tmp_path):
    profiler.save(tmp_path)
    posts = [*make_fan(0, 60).posts, "I'm red"]
    assert predict_red(Profiler.load(model=tmp_path), posts) == predict_red(profiler, posts)
    adapted = train([make_fan(index, seed=1) for index in range(20)], start=tmp_path)
    assert predict_red(adapted, posts)[0] > 0.9
    assert np.array_equal(adapted.model.arrays["statement"], profiler.model.arrays["statement"])


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (
            "my {_ late} {wife ex+wife}",
            ["my wife", "my ex wife", "my late wife", "my late ex wife"],
        ),
        ("I'm {8..9} {$ <,}", ["i'm 8\n", "i'm 8,", "i'm 9\n", "i'm 9,"]),
        ("soy alt{a o}", ["soy alta", "soy alto"]),
    ],
)
def test_pattern_expands_to_its_phrases(pattern, expected):
    assert expand_pattern(pattern) == expected


@pytest.mark.parametrize(
    ("term", "post"),
    [
        ("fixe", "que FIXE!"),
        ("-_te", "adoro-te"),
        ("^_me", "Me liga"),
        ("a_*r", "estou a dormir"),
        ("*ndo", "dormindo"),
        ("*ómic*", "económico"),
    ],
)
def test_term_is_the_feature_that_prediction_finds(term, post):
    feature_type, term_hash = hash_term(term)
    matching, other = (
        FEATURE_EXTRACTORS[feature_type](Tokens([normalize_posts([text])])).hashes.tolist()
        for text in (post, "ele me disse que te viu")
    )
    assert term_hash in matching
    assert term_hash not in other


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("my sky", "their sky", "the statement 'their sky' can never match"),
        ("my sky", "^blue sky", "can never match"),
        ("my sky", "my big blue sky", "can never match"),
        ("my sky", "my {1..999} {1..999}", "has over 200,000 phrases"),
        ("weight = 2", "", "lacks the key 'weight'"),
        ("weight = 2", "weight = nan", "weight must be a positive number, not nan"),
        ("terms =", "words =", "unknown key 'words'"),
        ('["my sky"]', '"my sky"', "can never match"),
        ("[[category]]", "[[category", "cannot read the lexicon"),
    ],
)
def test_invalid_lexicon_is_refused_with_its_path(tmp_path, old, new, message):
    path = tmp_path / "broken.toml"
    path.write_text(LEXICON.replace(old, new))
    with pytest.raises(AuthorprofError, match=f"broken.toml: .*{message}"):
        Lexicon.read(path)
