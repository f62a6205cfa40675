"""Training on several domains: the out-of-domain expert, the gate and cross-lingual transfer."""

import random
from dataclasses import replace

import numpy as np
import pytest

from authorprof import Author, AuthorprofError, HeadSpec, Profiler, train
from authorprof.methods.ensemble import train as ensemble_train
from authorprof.methods.ensemble import transfer
from authorprof.methods.ensemble.domains import EmbeddingMoments, merge_small_domains
from authorprof.methods.ensemble.targets import TargetEncoding
from authorprof.methods.ensemble.transfer import CrossLingualData
from authorprof.methods.fitting.vectors import WordVectors, find_spellings
from authorprof.methods.fitting.vocabulary import select_vocabulary
from authorprof.records import Corpus
from authorprof.storage.model import Trait
from authorprof.text.hashing import hash_strings
from tests.files import read_directory
from tests.methods.ensemble.corpora import (
    DEGENERATE_CORPORA,
    assert_explanation_adds_up,
    assert_valid_predictions,
    compute_accuracy,
    compute_confidence,
    make_word,
    predict_profiles,
)
from tests.text.helpers import normalize_posts

pytestmark = pytest.mark.filterwarnings("error")

GENDERS = ("female", "male")
AGE_GROUPS = ("18-24", "25-34", "35-49", "50-64")
GENDER_TRAIT = Trait("gender", GENDERS, (0.5, 0.5))
NEUTRAL_WORDS = [make_word(index) for index in range(60)]
GENERAL_WORDS = {"female": ["violin", "orchard"], "male": ["trumpet", "harbour"]}


def make_corpus(name, count, genre_words=(), local_words=None, female_share=0.5, seed=0):
    """Return authors whose `GENERAL_WORDS` are a weak cue, and whose `local_words` a strong one."""
    rng, authors = random.Random(f"{name} {seed}"), []
    for index in range(count):
        gender = GENDERS[index >= female_share * count]
        words = [*NEUTRAL_WORDS, *genre_words, *GENERAL_WORDS[gender]]
        words += [word for cues in GENERAL_WORDS.values() for word in cues]
        words += [local_words[gender]] * 3 if local_words else []
        posts = [" ".join(rng.choices(words, k=9)) for _ in range(10)]
        authors.append(Author(f"{name}-{seed}-{index}", posts, "eo", labels={"gender": gender}))
    return Corpus(name, authors)


def make_tweets(count, seed=0):
    """Among these authors only men talk of the budget, which all speakers do."""
    local_words = {"female": "lantern", "male": "budget"}
    return make_corpus("tweets", count, ["@ann", "#fun"] * 5, local_words, seed=seed)


def make_speeches(name, count, **options):
    return make_corpus(name, count, ["budget", "chamber"] * 3, **options)


CORPORA = [
    make_tweets(200),
    make_speeches("parliament", 190, female_share=0.2),
    make_corpus("diaries", 100, ["diary"] * 6),
]
SPEECHES = make_speeches("council", 400).authors


@pytest.fixture(scope="module")
def profiler():
    return train(CORPORA, balanced=True)


def predict_gate(profiler, authors):
    texts = [normalize_posts(author.posts) for author in authors]
    inputs = profiler.predictor.predict_prevalence_inputs(texts, ["gender"])["gender"]
    return inputs.in_domain_probabilities


def compute_female_share(profiler, authors):
    return np.mean([p.labels["gender"] == "female" for p in predict_profiles(profiler, authors)])


def test_word_that_marks_a_genre_does_not_shift_its_threshold():
    """Men use `trumpet` more than women within each corpus, and bands use it more than anyone."""
    bands, new_bands = (
        make_corpus("bands", 300, ["trumpet", "concert"] * 2, seed=seed) for seed in (0, 1)
    )
    assert compute_female_share(train(CORPORA[2]), new_bands.authors) < 0.38
    profiler = train([CORPORA[2], bands], in_domain="diaries")
    assert compute_female_share(profiler, new_bands.authors) == pytest.approx(0.5, abs=0.08)


def test_new_genre_gets_no_overconfidence(profiler):
    letters = make_corpus("letters", 400, ["dear", "regards"] * 2).authors
    accuracy = compute_accuracy(profiler, letters, "gender")
    assert accuracy > 0.7
    assert 0.58 < compute_confidence(profiler, letters, "gender") < accuracy + 0.03


def test_largest_domain_keeps_its_specific_cues(profiler):
    assert compute_accuracy(profiler, make_tweets(200, seed=1).authors, "gender") > 0.96


def test_gate_recognizes_the_target_domain(profiler):
    assert predict_gate(profiler, make_tweets(50, seed=1).authors).mean() > 0.9
    assert predict_gate(profiler, SPEECHES).mean() < 0.1


def test_gate_rejects_text_far_longer_than_the_target_domain(profiler):
    posts = [post for author in make_tweets(40, seed=1).authors for post in author.posts]
    assert predict_gate(profiler, [Author("long", posts)]) < 0.1


@pytest.mark.parametrize(
    ("in_domain", "tweets", "diaries"), [("dia*", 0, 1), ("none", 0, 0), ("all", 1, 1)]
)
def test_in_domain_setting_selects_the_target(in_domain, tweets, diaries):
    profiler = train(CORPORA, in_domain=in_domain)
    gates = [predict_gate(profiler, CORPORA[index].authors).mean() for index in (0, 2)]
    assert gates == pytest.approx([tweets, diaries], abs=0.15)


def test_given_slope_and_confidence_replace_the_fitted_calibration():
    profiler = train(
        CORPORA[1:], in_domain="none", out_of_domain_slope=3, out_of_domain_confidence=0.5
    )
    slopes = profiler.predictor.heads["gender"].experts[1].calibrator.slopes[:, 0]
    assert slopes[-1] == pytest.approx(1.5)
    assert (np.diff(slopes) >= 0).all()


def test_neutral_domain_keeps_its_threshold_without_labels():
    bands, new_bands = (
        make_corpus("bands", 300, ["trumpet", "concert"] * 2, seed=seed) for seed in (0, 1)
    )
    corpora = [
        CORPORA[2],
        Corpus("bands", [replace(author, labels={}) for author in bands.authors]),
    ]
    options = {"heads": [HeadSpec(["gender"])], "in_domain": "none"}
    without, with_bands = (
        compute_female_share(train(corpora, neutral_domains=pattern, **options), new_bands.authors)
        for pattern in ("none", "ban*")
    )
    assert abs(with_bands - 0.5) < abs(without - 0.5) - 0.05


def test_head_for_one_edition_keeps_only_the_in_domain_expert():
    profiler = train(CORPORA, heads=[HeadSpec(["gender"], editions=[2015], is_default=False)])
    assert len(profiler.predictor.heads["gender"].weight_blocks) == 1
    assert compute_accuracy(profiler, make_tweets(200, seed=1).authors, "gender") > 0.96


def test_unmatched_in_domain_pattern_is_refused():
    with pytest.raises(AuthorprofError, match="in_domain='blogs' matches none of the domains: tw"):
        train(CORPORA, in_domain="blogs")


def test_saved_model_predicts_the_same_and_is_independent_of_jobs(profiler, tmp_path):
    profiler.save(tmp_path / "1")
    train(CORPORA, balanced=True, jobs=2).save(tmp_path / "2")
    assert read_directory(tmp_path / "1") == read_directory(tmp_path / "2")
    loaded = Profiler.load(model=tmp_path / "1")
    assert predict_profiles(loaded, SPEECHES[:5]) == predict_profiles(profiler, SPEECHES[:5])


def test_explanation_adds_up_between_the_experts(profiler):
    assert_explanation_adds_up(profiler, [SPEECHES[0].posts[0], "#fun @ann lantern"], "gender")


def test_trait_of_one_domain_gets_less_confidence_elsewhere():
    tweets = [replace(a, labels={"team": a.labels["gender"]}) for a in CORPORA[0].authors]
    head = train([Corpus("tweets", tweets), *CORPORA[1:]]).predictor.heads["team"]
    in_domain, out_of_domain = head.experts
    assert head.gate
    assert out_of_domain.calibrator.slopes == pytest.approx(0.7 * in_domain.calibrator.slopes)
    assert not out_of_domain.confusion.sample_sizes.any()


def test_domains_of_a_single_class_are_pooled():
    authors = CORPORA[0].authors
    profiler = train([Corpus("women", authors[:100]), Corpus("men", authors[100:])])
    assert profiler.predictor.heads["gender"].gate is None
    assert compute_accuracy(profiler, make_tweets(100, seed=1).authors, "gender") > 0.96


@pytest.mark.parametrize(
    "labels_by_domain",
    [
        [["18-24"], ["25-34"], ["35-49"]],
        [[20, 22], [40, 42]],
        [["east", "north"], ["north", "south"]],
    ],
)
def test_domains_that_nearly_determine_the_label_are_pooled(labels_by_domain, caplog):
    corpora = []
    for domain, labels in enumerate(labels_by_domain):
        authors = make_corpus(f"domain{domain}", 30).authors
        for index, label in enumerate(labels * (30 // len(labels))):
            posts = [*authors[index].posts, f"label {str(label).replace('-', 'to')}x"]
            authors[index] = replace(authors[index], posts=posts, labels={"trait": label})
        corpora.append(Corpus(f"domain{domain}", authors))
    with caplog.at_level("INFO", "authorprof"):
        profiler = train(corpora)
    assert "Pooling the domains for trait" in caplog.text
    first, last = predict_profiles(profiler, [corpora[0].authors[0], corpora[-1].authors[-1]])
    expected = labels_by_domain[0][0], labels_by_domain[-1][-1]
    assert (first.labels["trait"], last.labels["trait"]) == pytest.approx(expected, abs=6)


def make_aged_corpus(name, ranks, labels=AGE_GROUPS, seed=0, genre_words=()):
    """Return authors who use `old` and `young` according to their rank, an index into `labels`."""
    rng, authors = random.Random(f"{name} {seed}"), []
    for index in range(90):
        rank = rng.choice(ranks)
        words = [*NEUTRAL_WORDS, *[name] * 5, *["young"] * 3 * (3 - rank), *["old"] * 3 * rank]
        posts = [" ".join(rng.choices([*words, *genre_words], k=9)) for _ in range(20)]
        authors.append(Author(f"{name}{index}", posts, "eo", labels={"age": labels[rank]}))
    return Corpus(name, authors)


def test_slope_of_ordered_classes_does_not_fall_with_the_shifts_between_domains():
    def fit_slope(school_words, senate_words):
        corpora = [
            make_aged_corpus("school", [0, 1, 2], genre_words=school_words),
            make_aged_corpus("senate", [1, 2, 3], genre_words=senate_words),
        ]
        head = train(corpora, in_domain="none").predictor.heads["age"]
        return head.experts[1].calibrator.slopes[-1, 0]

    assert fit_slope(["old"] * 9, ["young"] * 9) > 0.25 * fit_slope([], []) > 0


@pytest.mark.parametrize("labels", [(20, 30, 40, 50), AGE_GROUPS])
def test_quantity_keeps_the_mean_of_each_domain(labels):
    ranks = {"school": [0, 0, 1], "office": [0, 1, 2, 3], "senate": [2, 3, 3]}
    corpora = [make_aged_corpus(*item, labels) for item in ranks.items()]
    profiler, mean_ages = train(corpora, in_domain="none"), []
    for name in ("school", "senate"):
        test_authors = make_aged_corpus(name, ranks[name], labels, seed=1).authors
        profiles = predict_profiles(profiler, test_authors)
        ages = [profile.labels["age"] for profile in profiles]
        mean_ages.append(np.mean([20 + 10 * labels.index(a) if a in labels else a for a in ages]))
    assert mean_ages[0] < 27  # the true means are 23 and 47
    assert mean_ages[1] > 43


@pytest.mark.parametrize(
    "name", ["one letter each", "the same short text", "an age group of one", "huge numbers"]
)
def test_degenerate_domains_give_a_valid_model(name):
    authors = DEGENERATE_CORPORA[name]
    repeats = range(-(-24 // len(authors)))
    corpora = [
        Corpus(domain, [replace(a, id=f"{domain}{i}{a.id}") for i in repeats for a in authors])
        for domain in "pq"
    ]
    assert_valid_predictions(train(corpora), [*authors, ["never seen"]])


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [((30, 50), (1, 0)), ((50, 30, 5), (0, 1, 1)), ((50, 15, 15), (0, 1, 1)), ((5, 5), (0, 0))],
)
def test_small_domains_are_merged(sizes, expected):
    domain_ids = np.arange(len(sizes)).repeat(sizes)
    assert merge_small_domains(domain_ids).tolist() == np.repeat(expected, sizes).tolist()


def make_mirror_vectors(_, texts):
    """Return vectors in which a word and its reversal, its translation, are equal."""
    hashes = select_vocabulary(texts)
    words = [min(word, word[::-1]) for word in find_spellings(texts, hashes)]
    rngs = (np.random.default_rng(list(word.encode())) for word in words)
    return WordVectors(hashes, np.array([rng.normal(size=64) for rng in rngs]))


@pytest.fixture
def mirror_vectors(monkeypatch):
    for module in (transfer, ensemble_train):
        monkeypatch.setattr(module, "load_model2vec_vectors", make_mirror_vectors)


def test_out_of_domain_vectors_generalize_to_words_without_labels():
    cues = {"female": "lantern", "male": "compass"}
    mirrored = make_corpus("mirrored", 300, local_words={g: word[::-1] for g, word in cues.items()})
    test_authors = make_corpus("test", 200, local_words=cues).authors
    unlabelled = Corpus("unlabelled", [replace(a, labels={}) for a in test_authors[::5]])
    corpora = [mirrored, CORPORA[2], unlabelled]
    texts = [normalize_posts(author.posts) for corpus in corpora for author in corpus.authors]
    options = {"heads": [HeadSpec(["gender"])], "in_domain": "none"}
    without, with_vectors = (
        compute_accuracy(
            train(corpora, out_of_domain_vectors=vectors, **options), test_authors, "gender"
        )
        for vectors in (None, make_mirror_vectors(None, texts))
    )
    assert with_vectors > without + 0.08


def test_out_of_domain_vectors_extend_the_other_vectors():
    cues = {"female": "lantern", "male": "compass"}
    mirrored = make_corpus("mirrored", 300, local_words={g: word[::-1] for g, word in cues.items()})
    test_authors = make_corpus("test", 200, local_words=cues).authors
    texts = [normalize_posts(author.posts) for author in (*mirrored.authors, *test_authors)]
    hashes = np.sort(hash_strings(NEUTRAL_WORDS))
    options = {
        "out_of_domain_vectors": WordVectors(hashes, np.eye(len(hashes))),
        "in_domain": "none",
    }
    without, with_vectors = (
        compute_accuracy(
            train([mirrored, CORPORA[2]], vectors=vectors, **options), test_authors, "gender"
        )
        for vectors in (None, make_mirror_vectors(None, texts))
    )
    assert with_vectors > without + 0.05


def test_shape_share_adds_case_and_spacing_to_the_out_of_domain_expert():
    """Men begin their posts with a capital, which words and pairs do not show."""

    def capitalize_posts(author):
        posts = map(str.capitalize if author.labels["gender"] == "male" else str, author.posts)
        return replace(author, posts=list(posts))

    *corpora, test_corpus = (
        Corpus(name, list(map(capitalize_posts, make_corpus(name, 100).authors))) for name in "abcd"
    )
    options = {"in_domain": "none", "feature_types": "word+shape"}
    without, with_shapes = (train(corpora, shape_share=share, **options) for share in (0, 1))
    assert compute_accuracy(without, test_corpus.authors, "gender") < 0.85
    assert compute_accuracy(with_shapes, test_corpus.authors, "gender") > 0.95
    assert_explanation_adds_up(with_shapes, test_corpus.authors[0].posts, "gender")


def test_vectors_that_lack_the_informative_words_add_no_noise():
    cues = {"female": "lantern", "male": "compass"}
    *corpora, test_corpus = (make_corpus(name, 60, local_words=cues) for name in "abcd")
    hashes = np.sort(hash_strings(NEUTRAL_WORDS))
    vectors = WordVectors(hashes, np.random.default_rng(0).normal(size=(len(hashes), 16)))
    profiler = train(corpora, in_domain="none", vectors=vectors, embedding_share=1.5)
    assert compute_accuracy(profiler, test_corpus.authors, "gender") > 0.95


def test_topic_penalty_shrinks_the_directions_of_high_variance_most():
    covariance, encoding = (
        np.diag([10.0, 1.0]),
        TargetEncoding.from_trait(GENDER_TRAIT, np.arange(2)),
    )
    within = np.block([[covariance, covariance.sum(1)[:, None]], [covariance.sum(0), 20]])
    moments = EmbeddingMoments(within, np.zeros((3, 3)))
    wide, narrow = (moments.solve(encoding, 1) / moments.solve(encoding, 0))[:, 0]
    assert wide < 0.5 < 0.9 < narrow


def test_exclusivity_share_raises_the_weight_of_rare_words_of_one_class():
    authors = [
        replace(author, posts=[*author.posts, "lantern"]) if index < 8 else author
        for index, author in enumerate(CORPORA[2].authors)
    ]

    def compute_relative_weight(share):
        corpora = [CORPORA[1], Corpus("diaries", authors)]
        model = train(corpora, in_domain="none", exclusivity_share=share)
        rows = np.searchsorted(model.model.arrays["word"], hash_strings(["lantern", "violin"]))
        rare, common = model.predictor.heads["gender"].experts[1].model.weights["word"][rows, 0]
        return rare / common

    assert compute_relative_weight(1) > 2 * compute_relative_weight(0) > 0


@pytest.mark.usefixtures("mirror_vectors")
@pytest.mark.parametrize("training_ranks", [[0, 0, 0, 0, 0, 1, 2, 3], [0, 0, 0, 0, 0, 1, 2]])
def test_transfer_pools_the_prior_of_ordered_classes(training_ranks):
    foreign = [make_aged_corpus(name, [0, 1, 2, 2, 2, 2, 3]) for name in "abcdef"]
    data = CrossLingualData.from_corpora(foreign, ["age"], "mirror")
    corpora = [make_aged_corpus(name, training_ranks) for name in ("school", "college")]
    commonest_labels = [
        predict_profiles(train(corpora, in_domain="none", transfer=each), [["unknown"]])[0].labels
        for each in (None, data)
    ]
    assert commonest_labels == [{"age": "18-24"}, {"age": "35-49"}]


@pytest.mark.usefixtures("mirror_vectors")
def test_transfer_teaches_words_that_the_training_labels_do_not():
    cues = {"female": "lantern", "male": "compass"}
    foreign = make_corpus("foreign", 300, local_words={g: word[::-1] for g, word in cues.items()})
    data = CrossLingualData.from_corpora([foreign], ["gender", "age"], "mirror")
    test_authors = make_corpus("test", 200, local_words=cues).authors
    unlabelled = Corpus("unlabelled", [replace(a, labels={}) for a in test_authors[::5]])
    options = {"heads": [HeadSpec(["gender"])], "in_domain": "none"}
    corpora = [*CORPORA[1:], unlabelled]
    with_transfer = train(corpora, transfer=CrossLingualData("mirror") + data, **options)
    baseline = compute_accuracy(train(corpora, **options), test_authors, "gender")
    assert compute_accuracy(with_transfer, test_authors, "gender") > baseline + 0.08


def test_transfer_data_of_different_vectors_cannot_be_added():
    with pytest.raises(AuthorprofError, match="for the vectors one and another"):
        CrossLingualData("one") + CrossLingualData("another")


@pytest.mark.parametrize("genre", ["tweets", "speeches"])
def test_adaptation_keeps_the_gate_and_the_other_expert(profiler, genre):
    tweets, speeches = make_tweets(300, seed=1).authors, SPEECHES
    adapted_to, other = (tweets, speeches) if genre == "tweets" else (speeches, tweets)
    spelling = {"female": "woman", "male": "man"}  # this also reverses the order of the classes
    few = [replace(a, labels={"gender": spelling[a.labels["gender"]]}) for a in adapted_to[::10]]
    adapted = train(few, start=profiler)
    assert adapted.predictor.heads["gender"].gate
    before = [p.probabilities["gender"]["female"] for p in predict_profiles(profiler, other)]
    after = [p.probabilities["gender"]["woman"] for p in predict_profiles(adapted, other)]
    assert np.abs(np.subtract(before, after)).mean() < 0.02
