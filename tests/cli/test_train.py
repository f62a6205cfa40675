"""`authorprof train`."""

import json
from dataclasses import replace

import numpy as np
import pytest
from lxml import etree

from authorprof import Profiler, train
from authorprof.records import MAX_AUTHOR_BYTES
from authorprof.text.hashing import hash_strings
from tests.files import EXAMPLES, REPOSITORY, TEST_DATA, read_directory
from tests.synthetic import SMALL_SETTINGS, make_synthetic_authors, write_pan_corpus
from tests.training.helpers import SPI_OPTIONS, write_table

AUTHORS = make_synthetic_authors(30)
EXPORTS = TEST_DATA / "exports"


@pytest.fixture
def corpus(tmp_path):
    return write_pan_corpus(tmp_path / "corpus", AUTHORS)


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "posts.csv", AUTHORS)


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model"


def read_manifest(cli, model):
    (manifest,) = json.loads(cli("models", "--model", model, "--json").stdout)
    return manifest


def test_the_log_gives_the_type_of_each_label(cli, table, model):
    log = cli("train", "-i", table, "--label=gender", "--label=height", "-o", model).log_output
    assert "gender: 2 classes: female (15), male (15)" in log
    assert "height: a number, from 160." in log
    assert "balanced" not in log and "--method" not in log


def test_an_author_in_two_corpora_counts_once(cli, corpus, model, tmp_path):
    other = write_pan_corpus(tmp_path / "other", AUTHORS[20:] + make_synthetic_authors(6, seed=1))
    cli("train", "-i", corpus, "-i", other, "-o", model, *SPI_OPTIONS, "--set", "n=3-4")
    manifest = read_manifest(cli, model)
    assert (manifest["parts"][0]["authors"], manifest["settings"]["n"]) == (36, "3-4")
    assert "gender variety" in cli("models", "--model", model).stdout
    log = cli("predict", "-i", other, "-o", tmp_path / "run", "--model", model).log_output
    assert "trained on 16 of these authors" in log


def test_a_domain_column_gives_the_model_of_one_table_per_domain(cli, tmp_path):
    sites = {"blog": AUTHORS, "forum": make_synthetic_authors(12, seed=1)}
    authors = [replace(a, extra={"site": site}) for site, members in sites.items() for a in members]
    pooled = ["-i", write_table(tmp_path / "all.csv", authors), "--domain", "site"]
    separate = [f"-i{write_table(tmp_path / f'{site}.csv', sites[site])}" for site in sites]
    profiles = []
    for name, options in {"pooled": pooled, "separate": separate}.items():
        log = cli("train", *options, "--label", "gender", "-o", tmp_path / name).log_output
        assert "2 domains" in log
        profiles.append(Profiler.load(model=tmp_path / name).predict(AUTHORS))
    assert profiles[0] == profiles[1]


def test_a_model_records_a_later_edition(cli, model, tmp_path):
    ironic = [replace(a, labels={"type": ("I", "NI")[i % 2]}) for i, a in enumerate(AUTHORS)]
    corpus, run = write_pan_corpus(tmp_path / "irony", ironic, ["type"]), tmp_path / "run"
    cli("train", "-i", corpus, "-o", model, *SPI_OPTIONS)
    assert "PAN 2022" in cli("predict", "-i", corpus, "-o", run, "--model", model).log_output
    assert etree.parse(run / "en/0-001.xml").getroot().get("type") == "NI"
    assert json.loads(cli("evaluate", "-p", run, "-t", corpus, "--json").stdout)["edition"] == 2022


def test_a_model_of_2017_and_2018_predicts_the_files_of_2017_as_2017(cli, corpus, model, tmp_path):
    later = write_pan_corpus(tmp_path / "later", AUTHORS, ["gender"])
    (later / "en").rename(later / "text")
    cli("train", "-i", corpus, "-i", later, "-o", model, *SPI_OPTIONS)
    assert "2017 2018" in cli("models", "--model", model).stdout
    result = cli("predict", "-i", corpus, "-o", tmp_path / "run", "--model", model)
    assert "PAN 2017" in result.log_output


@pytest.mark.parametrize(
    ("trait", "options", "keeps_quotes"),
    [
        ("gender", [], False),
        ("gender", ["--set", "keep_quotes=true"], True),
        ("type", [], True),
        ("type", ["--set", "keep_quotes=false"], False),
    ],
)
def test_reposts_are_left_out_except_for_pan_2019_to_2022(
    cli, model, tmp_path, trait, options, keeps_quotes
):
    authors = [
        replace(a, posts=[*a.posts, "RT @made_up: quokka"], labels={**a.labels, "type": type_})
        for a, type_ in zip(AUTHORS, ["I", "NI"] * 15, strict=True)
    ]
    corpus = write_pan_corpus(tmp_path / "corpus", authors, [trait])
    log = cli("train", "-i", corpus, "-o", model, *options).log_output
    assert read_manifest(cli, model)["text"]["keep_quotes"] == keeps_quotes
    vocabulary = Profiler.load(model=model).model.vocabulary
    assert np.isin(hash_strings(["quokka"]), vocabulary).item() == keeps_quotes
    assert ("30 reposts" in log) != keeps_quotes


def test_the_name_and_number_of_a_person_with_two_ids_are_not_stored(cli, model):
    path = REPOSITORY / "tests/training/duplicate_person.csv"
    log = cli("train", "-i", path, "--label", "region", "-o", model).log_output
    assert "2 authors are duplicates" in log and "a01, a01_alt" in log
    words = hash_strings(["quuxbert", "zelinkova", "5550142", "lol"])
    is_stored = np.isin(words, Profiler.load(model=model).model.vocabulary)
    assert is_stored.tolist() == [False, False, False, True]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("prolific.csv", "--label Sex"),
        ("qualtrics_labels.csv", "--author-column ResponseId --text-column Q2 --label Q3"),
        ("two_tables.msgs.csv", "--author-column user_id --text-column message --label gender"),
    ],
)
def test_an_export_gives_the_heads_of_its_clean_table(cli, tmp_path, name, options):
    stem = name.partition(".")[0]
    labelled = ["--labelled", EXPORTS / "two_tables.users.csv"] if stem == "two_tables" else []
    heads = []
    for path, extra in ((EXPORTS / name, labelled), (EXPORTS / f"{stem}.clean.csv", [])):
        cli("train", "-i", path, *options.split(), *extra, "-o", tmp_path / path.name, *SPI_OPTIONS)
        (head_group,) = read_manifest(cli, tmp_path / path.name)["parts"]
        heads.append((head_group["traits"], head_group["authors"]))
    assert heads[0] == heads[1]


def test_a_table_is_read_from_stdin(cli, table, model):
    cli("train", "-i", "-", "--label", "gender", "-o", model, *SPI_OPTIONS, stdin=table.read_text())
    assert Profiler.load(model=model).trained_on["gender"][1] == 30


def test_a_model_does_not_store_the_directory_of_its_table(cli, table, model):
    cli("train", "-i", table, "--label", "gender", "-o", model, *SPI_OPTIONS)
    assert Profiler.load(model=model).trained_on["gender"][0] == ("posts.csv",)


def test_a_trait_is_lost_only_with_overwrite(cli, table, model):
    command = ["train", "-i", table, "-o", model, *SPI_OPTIONS]
    cli(*command, "--label", "variety")
    expected = read_directory(model)
    log = cli(*command, "--label", "height", status=1).log_output
    assert "model for variety" in log and "--overwrite" in log and "Training" not in log
    assert read_directory(model) == expected
    cli(*command, "--label", "height", "--label", "variety")
    cli(*command, "--label", "height", "--overwrite")
    assert list(Profiler.load(model=model).traits) == ["height"]


def test_vectors_come_from_a_word2vec_file(cli, corpus, model, tmp_path):
    (tmp_path / "vectors.txt").write_text("3 2\nViolin 1 0\ntrumpet 0 1\nunused 1 1\n")
    options = ["--method", "de-svm", "--set", "pos=false", "--vectors", tmp_path / "vectors.txt"]
    cli("train", "-i", corpus, "-o", model, *options)
    profiles = Profiler.load(model=model).predict([["violin"], ["trumpet"]])
    assert [profile.labels["gender"] for profile in profiles] == ["female", "male"]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--set", "L=many", *SPI_OPTIONS], 2, "L must be an integer"),
        (["--set", "L"], 2, "KEY=VALUE"),
        (["--set", "C=1", "--set", "C=2"], 2, "given twice"),
        (["--set", "seed=1"], 2, "no setting 'seed'"),
        (["--seed", "1", "--seed", "2"], 2, "--seed"),
        (["--vectors", "missing.bin"], 1, "missing.bin"),
        (["--lang", "es"], 1, "language"),
        (["-i", EXAMPLES / "posts.csv"], 1, "--label"),
    ],
)
def test_a_failed_training_writes_nothing(cli, corpus, model, options, status, message):
    assert message in cli("train", "-i", corpus, "-o", model, *options, status=status).log_output
    assert not model.exists()


@pytest.mark.parametrize("command", ["train", "crossval"])
def test_a_label_with_a_class_for_nearly_every_author_is_refused(cli, tmp_path, command):
    named = [replace(a, labels={"name": f"n{max(index, 3)}"}) for index, a in enumerate(AUTHORS)]
    table, output = write_table(tmp_path / "posts.csv", named), tmp_path / "output.csv"
    log = cli(command, "-i", table, "--label", "name", "-o", output, status=1).log_output
    assert "27 classes for 30 authors" in log
    assert "Training" not in log and not output.exists()


def test_a_broken_line_is_skipped_with_status_1(cli, tmp_path, model):
    rows = [{"author": a.id, "lang": "en", "text": a.posts, **a.labels} for a in AUTHORS]
    path = tmp_path / "posts.jsonl"
    path.write_text("\n".join([*map(json.dumps, rows), '{"author": "cut']))
    result = cli("train", "-i", path, "--label", "gender", "-o", model, *SPI_OPTIONS, status=1)
    assert "line 31" in result.log_output
    assert Profiler.load(model=model).trained_on["gender"][1] == 30


def test_an_author_over_the_size_limit_is_named(cli, tmp_path, model):
    huge = replace(AUTHORS[0], id="huge", posts=["word " * (MAX_AUTHOR_BYTES // 50)] * 11)
    corpus = write_pan_corpus(tmp_path / "corpus", [*AUTHORS, huge])
    assert "huge" in cli("train", "-i", corpus, "-o", model, *SPI_OPTIONS, status=1).log_output


@pytest.mark.parametrize(
    ("first", "second", "needs_option"),
    [("ensemble", "spi", True), ("spi", "ensemble", False), ("de-svm", "spi", True)],
)
def test_the_log_names_the_method_if_predict_would_choose_another(
    cli, corpus, model, first, second, needs_option
):
    train(AUTHORS, first, **SMALL_SETTINGS[first]).save(model)
    log = cli("train", "-i", corpus, "-o", model, "--method", second).log_output
    assert (f"--method {second}" in log) == needs_option


@pytest.mark.parametrize("method", SMALL_SETTINGS)
def test_two_jobs_give_the_same_model(cli, tmp_path, method):
    corpus = write_pan_corpus(tmp_path / "corpus", make_synthetic_authors(150))
    options = [f"--set={key}={value}" for key, value in SMALL_SETTINGS[method].items()]
    for jobs in "12":
        output = tmp_path / jobs
        cli("train", "-i", corpus, "-o", output, "--method", method, "--jobs", jobs, *options)
    assert read_directory(tmp_path / "1") == read_directory(tmp_path / "2") != {}
