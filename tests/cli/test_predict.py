"""The options, messages and exit status of `authorprof predict`. All posts are made up."""

import csv
import os
import resource
import subprocess
import sys
from dataclasses import replace

import pytest

import authorprof
from tests.files import EXAMPLES, REPOSITORY, read_directory
from tests.synthetic import make_synthetic_authors, write_pan_corpus

SPANISH = [
    "Esta mañana fuimos al mercado del barrio y compramos naranjas para toda la semana",
    "No entiendo por qué el autobús siempre llega tarde cuando tengo prisa por volver a casa",
    "Mi abuela dice que la sopa sabe mejor al día siguiente, y creo que tiene toda la razón",
    "Mañana tengo que levantarme muy temprano porque vienen mis primos a desayunar con nosotros",
]
ENGLISH = ["We went to the market this morning and bought enough oranges for the whole week"]


@pytest.fixture
def output(tmp_path):
    return tmp_path / "output"


def write_table(path, **authors):
    rows = [(name, post) for name, posts in authors.items() for post in posts]
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("author", "text"), *rows])
    return path


def write_later_edition(directory, truth=None, mask=""):
    authors = [
        replace(a, posts=[f"{mask} {post}" for post in a.posts], labels={})
        for a in make_synthetic_authors(8)
    ]
    write_pan_corpus(directory, authors)
    if truth:
        lines = (f"{author.id}:::{truth[n % 2]}\n" for n, author in enumerate(authors))
        (directory / "en/truth.txt").write_text("".join(lines))
    return directory


def run_python(*args, **options):
    command = [sys.executable, *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", **options)


@pytest.mark.parametrize(
    ("truth", "mask", "year"),
    [
        (("bot:::bot", "human:::male"), "", "2019"),
        (("0", "1"), "", "2020"),
        (("I", "NI"), "#USER#", "2022"),
        (None, "#HASHTAG#", "2020"),
    ],
)
@pytest.mark.parametrize("name", ["run", "run.csv"])
def test_later_editions_require_a_users_model(cli, tmp_path, output, truth, mask, year, name):
    source = write_later_edition(tmp_path / "in", truth, mask)
    log_output = cli("predict", "-i", source, "-o", output / name, status=1).log_output
    assert year in log_output and "authorprof train" in log_output and not output.exists()
    cli("predict", "-i", source, "-o", output / name, "--edition", 2017)


def test_truth_file_and_model_take_precedence_over_masks(cli, tmp_path, output):
    source = write_later_edition(tmp_path / "in", ("male:::peru", "female:::chile"), "#URL#")
    assert "PAN 2017" in cli("predict", "-i", source, "-o", output / "bundled").log_output
    cli("train", "-i", source, "-o", output / "2017", "--method", "spi")
    (source / "en/truth.txt").unlink()
    assert (
        "PAN 2017"
        in cli("predict", "-i", source, "-o", output / "a", "--model", output / "2017").log_output
    )


def test_users_model_predicts_a_later_edition(cli, tmp_path, output):
    source = write_later_edition(tmp_path / "in", ("0", "1"), "#URL#")
    cli("train", "-i", source, "-o", output / "model", "--method", "spi", "--edition", 2020)
    (source / "en/truth.txt").unlink()
    log_output = cli(
        "predict", "-i", source, "-o", output / "own", "--model", output / "model"
    ).log_output
    assert "PAN 2020" in log_output
    assert b'type="' in (output / "own/en/0-000.xml").read_bytes()


def test_run_with_no_writable_trait_is_refused(cli, tmp_path, output):
    cli(
        "train",
        "-i",
        write_pan_corpus(tmp_path / "a", make_synthetic_authors(12)),
        "-o",
        output,
        "--method",
        "spi",
    )
    source = write_later_edition(tmp_path / "in", ("I", "NI"))
    log_output = cli(
        "predict", "-i", source, "-o", output / "run", "--model", output, status=1
    ).log_output
    assert (
        "PAN 2022" in log_output and "train a model" in log_output and not (output / "run").exists()
    )


def test_model_and_training_corpora_are_logged(cli, tmp_path, output):
    source = write_pan_corpus(tmp_path / "harbour", make_synthetic_authors(12))
    assert (
        "Model for en: ensemble, bundled"
        in cli("predict", "-i", source, "-o", output / "a").log_output
    )
    cli("train", "-i", source, "-o", output / "model", "--method", "spi")
    log_output = cli(
        "predict", "-i", source, "-o", output / "b", "--model", output / "model"
    ).log_output
    assert f"Model for en: spi, from {output / 'model'}" in log_output
    assert "gender, variety: trained on 12 authors of harbour" in log_output


def test_author_in_another_language_gets_no_prediction(cli, tmp_path, output):
    table = write_table(tmp_path / "posts.csv", ann=ENGLISH, eva=SPANISH)
    log_output = cli("predict", "-i", table, "-o", output, "--lang", "en", status=1).log_output
    assert "another language: eva" in log_output
    assert list(read_directory(output)) == ["en/ann.xml"]
    log_output = cli("explain", table, "--author", "eva", "--lang", "en", status=1).log_output
    assert "the language of eva is es" in log_output


@pytest.mark.parametrize(("root", "status"), [('author lang="en"', 0), ("author", 1)])
def test_language_stated_by_pan_is_accepted_with_a_warning(cli, tmp_path, output, root, status):
    posts = "".join(f"<document>{post}</document>" for post in SPANISH)
    (tmp_path / "eva.xml").write_text(f"<{root}><documents>{posts}</documents></author>")
    log_output = cli(
        "predict", "-i", tmp_path / "eva.xml", "-o", output, "--lang", "en", status=status
    ).log_output
    assert "another language: eva" in log_output
    assert (output / "en/eva.xml").exists() == (status == 0)


@pytest.mark.parametrize("route", ["table", "files"])
def test_oversized_author_is_the_only_failure(tmp_path, output, route):
    posts = {"ann": ENGLISH, "vast": ["so many words " * 100_000] * 40}
    if route == "table":
        source = write_table(tmp_path / "posts.csv", **posts)
    else:
        authors = [authorprof.Author(name, texts, "en") for name, texts in posts.items()]
        source = write_pan_corpus(tmp_path / "in", authors)
    result = run_python(
        *("-m", "authorprof", "predict", "-i", source, "-o", output, "--lang", "en"),
        *("--method", "de-svm"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4_096_000_000,) * 2),
    )
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "vast" in result.stderr and " MB" in result.stderr
    assert list(read_directory(output)) == ["en/ann.xml"]


def test_unencodable_characters_are_printed_as_escapes():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    result = run_python(
        "-m", "authorprof", "explain", EXAMPLES / "pan17/ar/ar1.xml", env=environment
    )
    assert result.returncode == 0 and "\\u06" in result.stdout


def test_module_and_entry_point_print_the_version():
    for program in (["-m", "authorprof"], [REPOSITORY / "entrypoint.py"]):
        assert authorprof.__version__ in run_python(*program, "--version").stdout


def test_entry_point_uses_tiras_directories_and_runs_other_commands(output):
    entry_point, corpus = REPOSITORY / "entrypoint.py", EXAMPLES / "pan17"
    environment = os.environ | {"inputDataset": str(corpus), "outputDir": str(output)}
    assert "gender" in run_python(entry_point, "--text", ENGLISH[0], env=environment).stdout
    assert not output.exists()
    run_python(entry_point, env=environment, check=True)
    scores = run_python(entry_point, "evaluate", "-p", output, "-t", corpus, check=True).stdout
    assert "final score" in scores and "partial" not in scores


@pytest.mark.parametrize(
    ("posts", "lang"),
    [(["Off to Cork for the weekend"], "en"), (["ok"], "en"), (SPANISH[:2], "es")],
)
def test_text_prints_the_profile_of_one_author(cli, posts, lang):
    result = cli("predict", *(argument for post in posts for argument in ("--text", post)))
    assert result.stdout == f"{authorprof.Profiler.load(lang).predict([posts])[0]}\n"
    assert ("assuming --lang en" in result.log_output) == (posts == ["ok"])


def test_text_can_be_written_as_a_table_or_a_run(cli, output):
    table = cli("predict", "--text", ENGLISH[0], "--text", "Good night", "-o", "-").stdout
    assert table.splitlines()[1].startswith("text,en,2,")
    assert cli("predict", "--text", ENGLISH[0], "-o", output).stdout == ""
    assert list(read_directory(output)) == ["en/text.xml"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--text", "https://example.org"], "no words"),
        (["--text", SPANISH[0], "--lang", "en"], "another language"),
        (["--text", "Tänään on todella kaunis päivä ja menemme yhdessä rannalle"], "'fi'"),
    ],
)
def test_text_without_a_prediction_has_status_1(cli, arguments, message):
    result = cli("predict", *arguments, status=1)
    assert message in result.log_output and result.stdout == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "--text"), (["-i", "a.csv"], "-o -"), (["-i", "a.csv", "--text", "hi"], "together")],
)
def test_missing_or_conflicting_options_are_usage_errors(cli, arguments, message):
    assert message in cli("predict", *arguments, status=2).log_output


def test_stdin_and_stdout_give_what_files_give(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = write_table(tmp_path / "posts.csv", ann=ENGLISH, eva=SPANISH)
    cli("predict", "-i", table, "-o", "run.csv")
    result = cli("predict", "-i", "-", "-o", "-", stdin=table.read_bytes())
    assert result.stdout == (tmp_path / "run.csv").read_text()
    assert sorted(read_directory(tmp_path)) == ["posts.csv", "run.csv"]


def test_repeated_input_reads_every_table_or_corpus(cli, tmp_path):
    first = write_table(tmp_path / "a.csv", ann=ENGLISH, eva=SPANISH[:1])
    second = write_table(tmp_path / "b.csv", eva=SPANISH[1:])
    rows = cli("predict", "-i", first, "-i", second, "-o", "-").stdout.splitlines()
    assert [row[:8] for row in rows[1:]] == ["ann,en,1", "eva,es,4"]
    paths = [EXAMPLES / "pan17/en/en1.xml", EXAMPLES / "pan17/es"]
    rows = cli("predict", "-i", paths[0], "-i", paths[1], "-o", "-").stdout.splitlines()
    assert [row[:3] for row in rows[1:]] == ["en1", "es1", "es2", "es3"]


def test_removed_content_is_counted_by_type(cli, tmp_path):
    posts = [*ENGLISH, "RT @a: first", "RT @b: second", "> a quoted line\nmy reply"]
    table = write_table(tmp_path / "posts.csv", ann=posts)
    assert "Left out 2 reposts, 1 quotation" in cli("predict", "-i", table, "-o", "-").log_output


def test_skipped_line_gives_status_1_after_the_output(cli, tmp_path):
    (tmp_path / "posts.jsonl").write_text('{"author": "a", "lang": "en", "text": "hi"}\n{"auth\n')
    for command in (["predict", "-o", "-", "-i"], ["explain"]):
        result = cli(*command, tmp_path / "posts.jsonl", status=1)
        assert "gender" in result.stdout
        assert "line 2" in result.log_output and "was skipped" in result.log_output
