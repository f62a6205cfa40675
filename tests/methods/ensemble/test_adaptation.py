"""`train --from` and `crossval --from`."""

import csv
import json
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest

from authorprof import Author, AuthorprofError, Profiler, train
from authorprof.methods.ensemble import adaptation
from tests.files import REPOSITORY, read_directory
from tests.methods.ensemble.corpora import (
    DEGENERATE_CORPORA,
    assert_explanation_adds_up,
    assert_valid_predictions,
)
from tests.synthetic import make_synthetic_authors

pytestmark = pytest.mark.filterwarnings("error")

FORMAT_1 = REPOSITORY / "tests" / "data" / "format-1"
WORDS = [a + b + c for a in "bdfgklmn" for b in "aeiou" for c in "prstvz"] + [
    a + b + c + "o" for a in "bdfgklmn" for b in "aeiou" for c in "prstvzhwxyjq"
]
REGIONS, AGES = ("east", "north", "south"), ("18-24", "25-34", "35-49", "50-xx")


def make_person(name, index, genre=()):
    """Each label has many words, of which a dozen authors show only a few."""
    rng = random.Random(f"{name} {index}")
    gender, region, age = index % 2, index % 3, index // 6 % 4
    words = rng.choices(WORDS[gender:200:2], k=8) + rng.choices(WORDS[200 + region : 500 : 3], k=8)
    words += [rng.choice(WORDS[500 + (rng.random() < age / 3) : 700 : 2]) for _ in range(24)]
    words += [*rng.choices(WORDS[:700], k=10), *genre]
    rng.shuffle(words)
    labels = {"gender": ("female", "male")[gender], "region": REGIONS[region], "age": AGES[age]}
    posts = [" ".join(words[first::6]) for first in range(6)]
    return Author(f"{name}-{index}", posts, "eo", labels=labels)


def select_trait(authors, trait, relabel=str, name=None):
    return [replace(a, labels={name or trait: relabel(a.labels[trait])}) for a in authors]


def compute_accuracy(model, authors):
    (trait,) = authors[0].labels
    pairs = zip(authors, model.predict(authors, check_language=False), strict=True)
    return np.mean([author.labels[trait] == profile.labels[trait] for author, profile in pairs])


def write_table(path, authors):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, ["author", "lang", "text", *authors[0].labels])
        writer.writeheader()
        for author in authors:
            author_columns = {"author": author.id, "lang": author.lang, **author.labels}
            writer.writerows({"text": post, **author_columns} for post in author.posts)
    return path


BASE_AUTHORS = [make_person("old", n) for n in range(240)]
# In the new genre everyone uses words that were men's.
NEW_AUTHORS, TEST_AUTHORS = (
    [make_person(name, n, WORDS[1:40:2]) for n in range(count)]
    for name, count in (("new", 24), ("unseen", 120))
)


@pytest.fixture(scope="module")
def base_model():
    return train(BASE_AUTHORS)


@pytest.fixture(scope="module")
def model_directory(base_model, tmp_path_factory):
    base_model.save(path := tmp_path_factory.mktemp("start"))
    return path


def test_adaptation_beats_the_base_model_and_training_from_scratch(base_model):
    train_authors, test_authors = (
        select_trait(NEW_AUTHORS, "gender"),
        select_trait(TEST_AUTHORS, "gender"),
    )
    adapted = compute_accuracy(train(train_authors, start=base_model), test_authors)
    assert adapted > 0.9
    assert (
        adapted
        > max(
            compute_accuracy(base_model, test_authors),
            compute_accuracy(train(train_authors), test_authors),
        )
        + 0.1
    )


@pytest.mark.parametrize(
    ("trait", "name", "labels"),
    [
        ("gender", "Sex", {"female": "F", "male": "M"}),
        ("gender", "gender", {"female": "woman", "male": "man"}),
        ("gender", "gender", {"female": "M", "male": "H"}),
        ("gender", "gender", {"female": "2", "male": "1"}),
        ("region", "region", {"north": "North", "south": "SOUTH"}),
        ("region", "region", {"east": "sunrise", "north": "north", "south": "below"}),
        ("region", "region", {"east": "a", "north": "b", "south": "b"}),
        ("age", "age_group", {"18-24": "young", "50-xx": "old"}),
        ("age", "age", {"18-24": "9-20", "35-49": "21-40", "50-xx": "100+"}),
    ],
)
def test_labels_may_have_other_spellings_and_groupings(base_model, trait, name, labels):
    train_authors, test_authors = (
        select_trait([a for a in authors if a.labels[trait] in labels], trait, labels.get, name)
        for authors in (NEW_AUTHORS, TEST_AUTHORS)
    )
    model = train(train_authors, start=base_model)
    assert model.traits == {name: tuple(sorted(set(labels.values())))}
    assert compute_accuracy(model, test_authors) > 0.8


@pytest.mark.parametrize("labels", [("female", "male"), ("f", "M"), ("Woman", "Man")])
def test_label_names_take_precedence_over_a_few_misleading_authors(base_model, labels):
    misleading = [
        replace(a, labels={"gender": labels[n < 3]}) for n, a in enumerate(NEW_AUTHORS[:6])
    ]
    assert [a.labels["gender"] for a in NEW_AUTHORS[:3]] == ["female", "male", "female"]
    test_authors = select_trait(TEST_AUTHORS, "gender", lambda label: labels[label == "male"])
    assert compute_accuracy(train(misleading, start=base_model), test_authors) > 0.5


@pytest.mark.parametrize(("trait", "values"), [("age", AGES), ("gender", ("male", "female"))])
def test_numeric_trait_can_be_adapted_from_classes(base_model, trait, values):
    train_authors, test_authors = (
        select_trait(authors, trait, lambda v: 20 + 9 * values.index(v))
        for authors in (NEW_AUTHORS, TEST_AUTHORS)
    )
    predicted = [
        p.labels[trait]
        for p in train(train_authors, start=base_model).predict(test_authors, check_language=False)
    ]
    truth = [author.labels[trait] for author in test_authors]
    assert np.sqrt(np.mean(np.subtract(predicted, truth) ** 2)) < 0.6 * np.std(truth)


@pytest.mark.parametrize(
    ("min_author_count", "count"), [(10, 80), (1000, 30)], ids=["stacked", "alone"]
)
def test_authors_override_an_uninformative_base_model(
    base_model, monkeypatch, min_author_count, count
):
    monkeypatch.setattr(adaptation, "_MIN_AUTHORS_FOR_STACKING", min_author_count)

    def assign_random_label(author):
        label = random.Random(author.id).choice(["female", "male"])
        return replace(author, posts=[*author.posts, f"{label} {label}s"], labels={"gender": label})

    authors = [assign_random_label(author) for author in TEST_AUTHORS]
    assert compute_accuracy(train(authors[:count], start=base_model), authors[80:]) > 0.9


@pytest.mark.parametrize(("men", "expected"), [(23, 0.5), (34, 0.85)])
def test_classes_are_balanced_unless_significantly_unequal(base_model, men, expected):
    identical_authors = [
        Author(
            f"identical_authors-{n}",
            ["good morning"],
            "eo",
            labels={"gender": ("female", "male")[n < men]},
        )
        for n in range(40)
    ]
    (profile,) = train(identical_authors, start=base_model).predict(
        [["good morning"]], check_language=False
    )
    assert profile.probabilities["gender"]["male"] == pytest.approx(expected, abs=0.04)


def test_text_settings_and_feature_types_of_format_1_are_inherited(tmp_path, cli):
    first = shutil.copytree(FORMAT_1 / "xx/ensemble", tmp_path / "old")
    manifest = first / "manifest.json"  # in a table, its language would count as a missing one
    manifest.write_text(manifest.read_text().replace('"xx"', '"eo"'))
    authors = [replace(a, posts=[*a.posts, "URL"]) for a in make_synthetic_authors(12, 7, "eo")]
    table = write_table(tmp_path / "posts.csv", authors)
    labels = ["--label", "gender", "--label", "variety", "--label", "height"]
    cli("train", "-i", table, *labels, "--from", first, "-o", tmp_path / "new")
    train(authors, start=first).save(tmp_path / "python")
    old = json.loads(cli("models", "--model", first, "--json").stdout)[0]
    for directory in (tmp_path / "new", tmp_path / "python"):
        (new,) = json.loads(cli("models", "--model", directory, "--json").stdout)
        assert (new["format"], new["features"]) == (3, old["features"])
        assert (
            Profiler.load(model=directory).model.text_settings
            == Profiler.load(model=first).model.text_settings
        )
        model, posts = Profiler.load(model=directory), ["violin URL glacier today"]
        explanation = model.explain(posts, "gender")
        assert "url" in [each.text for each in explanation.contributions if each.kind == "word"]
        assert explanation.label == "female"
        assert_explanation_adds_up(model, posts, "gender")


def test_model_records_the_authors_and_corpora_of_both(cli, model_directory, tmp_path):
    authors = [
        replace(a, labels={**a.labels, "pet": ("cat", "dog")[n % 2]})
        for n, a in enumerate(NEW_AUTHORS + BASE_AUTHORS[:5])
    ]
    table = write_table(tmp_path / "posts.csv", authors)
    labels = ["--label", "gender", "--label", "pet"]
    log_output = cli(
        "train", "-i", table, *labels, "--from", model_directory, "-o", tmp_path / "new"
    ).log_output
    assert "Not adapting to 5 authors whom the starting model was trained on: old-0" in log_output
    assert "from scratch, as no starting head fits: pet in eo" in log_output
    model, name = Profiler.load(model=tmp_path / "new"), "posts.csv"
    assert model.trained_on == {"gender": ((name, "authors"), 24 + 240), "pet": ((name,), 24 + 5)}
    assert model.count_trained(BASE_AUTHORS + NEW_AUTHORS + TEST_AUTHORS) == 240 + 24


def test_known_authors_and_their_duplicates_do_not_change_an_adapted_head(base_model, tmp_path):
    duplicate = replace(BASE_AUTHORS[0], id="twin")
    for name, extra in (("without", []), ("with", [*BASE_AUTHORS[:50], duplicate])):
        train(select_trait(NEW_AUTHORS + extra, "gender"), start=base_model).save(tmp_path / name)
    assert read_directory(tmp_path / "with") == read_directory(tmp_path / "without")


@pytest.mark.parametrize("on_test", [False, True])
def test_crossval_never_scores_a_known_author(cli, model_directory, tmp_path, on_test):
    mixed = select_trait(
        [*NEW_AUTHORS, *BASE_AUTHORS[:9], replace(BASE_AUTHORS[0], id="twin")], "gender"
    )
    options = ["-i", write_table(tmp_path / "mixed.csv", mixed), "--folds", 3]
    if on_test:
        options[:1] = ["-i", write_table(tmp_path / "few.csv", TEST_AUTHORS[:24]), "--test"]
    run = tmp_path / "run.csv"
    result = cli(
        "crossval", *options, "--label", "gender", "--from", model_directory, "-o", run, "--json"
    )
    with run.open() as file:
        assert {row["author"] for row in csv.DictReader(file)} == {
            author.id for author in NEW_AUTHORS
        }
    assert "10 authors whom the starting model was trained on" in result.log_output
    report = json.loads(result.stdout)
    assert report["input"]["from"] == str(model_directory)
    assert report["score"] > 0.9


def test_language_without_a_base_model_is_learned_from_scratch(cli, model_directory, tmp_path):
    table = write_table(
        tmp_path / "posts.csv", NEW_AUTHORS + [replace(a, lang="yy") for a in BASE_AUTHORS[:8]]
    )
    log_output = cli(
        "train",
        "-i",
        table,
        "--label",
        "age",
        "--label",
        "gender",
        "--from",
        model_directory,
        "-o",
        tmp_path / "new",
    ).log_output
    assert "gender in yy" in log_output
    assert Profiler.load("yy", model=tmp_path / "new").trained_on["gender"][1] == 8


@pytest.mark.parametrize(
    ("authors", "options", "status", "message"),
    [
        (NEW_AUTHORS, ["--method", "spi"], 2, "only the ensemble can start from a model"),
        (NEW_AUTHORS, ["--from", FORMAT_1 / "xx/spi"], 1, "it holds no ensemble"),
        (NEW_AUTHORS, ["--from", "nowhere"], 1, "nowhere is not a model: no such directory"),
        (NEW_AUTHORS, ["--from", "bundled"], 1, "no head for gender in eo, only for ar, en"),
        (
            select_trait(NEW_AUTHORS, "gender", name="pet"),
            [],
            1,
            "no head for pet in eo, only for gender",
        ),
        (BASE_AUTHORS[:20], [], 1, "was trained on all of these authors"),
    ],
)
def test_impossible_adaptation_is_refused(
    cli, model_directory, tmp_path, authors, options, status, message
):
    table, label = write_table(tmp_path / "posts.csv", authors), next(iter(authors[0].labels))
    common = ["-i", table, "--label", label, "-o", tmp_path / "new"]
    common += [] if "--from" in options else ["--from", model_directory]
    assert message in cli("train", *common, *options, status=status).log_output
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("inside", ["", "eo/ensemble"])
def test_base_model_is_never_replaced(cli, model_directory, tmp_path, inside):
    before, table = (
        read_directory(model_directory),
        write_table(tmp_path / "posts.csv", NEW_AUTHORS),
    )
    options = ["--label", "gender", "--from", model_directory / inside, "-o", model_directory]
    assert "holds the starting model" in cli("train", "-i", table, *options, status=1).log_output
    assert read_directory(model_directory) == before


def test_python_refuses_a_base_model_of_another_method():
    with pytest.raises(AuthorprofError, match="holds no ensemble"):
        train(NEW_AUTHORS, start=train(BASE_AUTHORS[:12], "spi"))


def test_head_that_a_few_authors_confirm_stays_confident(base_model):
    model = train(select_trait(NEW_AUTHORS[:6], "region"), start=base_model)
    pairs = zip(TEST_AUTHORS, model.predict(TEST_AUTHORS, check_language=False), strict=True)
    assert np.mean([p.probabilities["region"][a.labels["region"]] for a, p in pairs]) > 0.87


def test_default_head_takes_precedence_over_that_of_an_edition(base_model):
    (group,) = base_model.model.head_groups
    model = base_model.model._replace(head_groups=(group._replace(is_default=False), group))
    assert model.find_head("gender")[0].is_default


def test_known_authors_stay_out_of_the_folds_but_their_groups_do_not(cli, tmp_path):
    """Each forum has a word and a pet of its own, which its known authors would give away."""
    authors = [
        replace(
            author,
            posts=[*author.posts, f"forum{'abcdefgh'[n % 8] * 4}"],
            labels={"age": author.labels["age"], "forum": n % 8, "pet": f"pet{n % 8 // 2}"},
        )
        for n, author in enumerate(NEW_AUTHORS + BASE_AUTHORS[:96])
    ]
    train(select_trait(authors[24:], "age")).save(model_directory := tmp_path / "base")
    options = ["-i", write_table(tmp_path / "posts.csv", authors), "--group", "forum", "--folds", 2]
    options += [
        "--label",
        "age",
        "--label",
        "pet",
        "--from",
        model_directory,
        "-o",
        tmp_path / "run.csv",
    ]
    cli("crossval", *options)
    with (tmp_path / "run.csv").open() as file:
        pets = {row["author"]: row["pet"] for row in csv.DictReader(file)}
    assert len(pets) == len(NEW_AUTHORS)
    assert np.mean([pets[a.id] == a.labels["pet"] for a in authors[:24]]) < 0.6


def test_crossval_cleans_text_as_the_base_model_does(cli, base_model, tmp_path):
    """Only the base model's text settings tell a link from the word `URL`."""
    Profiler(
        base_model.model._replace(
            text_settings=base_model.model.text_settings._replace(word_masks=False)
        )
    ).save(tmp_path)
    cues = {"female": "see URL", "male": "see https://example.org/a"}
    authors = [
        replace(a, posts=[cues[a.labels["gender"]]]) for a in select_trait(NEW_AUTHORS, "gender")
    ]
    table = write_table(tmp_path / "posts.csv", authors)
    other = write_table(tmp_path / "other.csv", [replace(a, id=f"{a.id}x") for a in authors])
    options = ["-i", table, "--test", other, "--label", "gender", "--from", tmp_path, "--json"]
    assert json.loads(cli("crossval", *options).stdout)["score"] == 1


@pytest.mark.parametrize("name", DEGENERATE_CORPORA)
def test_degenerate_corpus_gives_a_valid_model(base_model, name):
    authors = [
        replace(a, lang="eo", labels=dict(zip(("region", "age"), a.labels.values(), strict=False)))
        for a in DEGENERATE_CORPORA[name]
    ]
    assert_valid_predictions(
        train(authors, start=base_model, person="group"), [*authors, *NEW_AUTHORS]
    )
