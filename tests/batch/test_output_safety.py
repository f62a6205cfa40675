"""`predict` loses no file to a wrong option, a kill, a full disk or a concurrent run."""

import csv
import resource
import signal
import subprocess
import sys
import time

import pytest
from lxml import etree

from tests.files import EXAMPLES, read_directory
from tests.synthetic import make_synthetic_authors, write_pan_corpus

POSTS = "author,lang,text\nen1,en,What a lovely day\nen2,en,We went to the harbour\n"
AUTHOR_COUNT = 10_000


@pytest.fixture
def posts(tmp_path):
    (tmp_path / "posts.csv").write_text(POSTS)
    return tmp_path / "posts.csv"


@pytest.fixture(scope="module")
def large_table(tmp_path_factory):
    """A table whose prediction takes long enough to be interrupted."""
    path = tmp_path_factory.mktemp("large_table") / "large_table.csv"
    with open(path, "w", newline="") as file:
        rows = ((a.id, "en", " ".join(a.posts)) for a in make_synthetic_authors(AUTHOR_COUNT))
        csv.writer(file).writerows([("author", "lang", "text"), *rows])
    return path


def start_prediction(source, output, *options, **popen_options):
    command = [sys.executable, "-m", "authorprof", "predict", "-i", source, "-o", output, *options]
    return subprocess.Popen(
        [*command, "--jobs", "1"], stderr=subprocess.PIPE, text=True, **popen_options
    )


def kill_when(process, condition):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.001)
    process.kill()
    process.communicate()
    assert process.returncode == -signal.SIGKILL


def limit_file_size(size):
    """Return a function after which a write beyond `size` bytes fails, as on a full disk."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_swapped_input_and_output_are_refused(cli, corpus, posts, output, tmp_path):
    cli("predict", "-i", corpus, "-o", output)
    cli("predict", "-i", posts, "-o", tmp_path / "run.csv")
    before = read_directory(tmp_path)
    for source, destination in ((output, corpus), (tmp_path / "run.csv", posts)):
        assert (
            "holds predictions"
            in cli("predict", "-i", source, "-o", destination, status=1).log_output
        )
    assert read_directory(tmp_path) == before


@pytest.mark.parametrize("ids", ["en", "EN", "other"])
def test_predictions_are_not_written_into_a_corpus(cli, corpus, posts, ids):
    posts.write_text(POSTS.replace("\nen", f"\n{ids}") + "a,es,Qué día tan bonito\n")
    before = read_directory(corpus)
    assert "will not" in cli("predict", "-i", posts, "-o", corpus, status=1).log_output
    assert read_directory(corpus) == before


@pytest.mark.parametrize("content", ["<notes/>", '<author id="en2" lang="en"/>\n', "no XML"])
def test_only_a_prediction_is_replaced(cli, posts, output, content):
    (output / "en").mkdir(parents=True)
    (output / "en/en2.xml").write_text(content)
    assert "en2.xml" in cli("predict", "-i", posts, "-o", output, status=1).log_output
    assert read_directory(output) == {"en/en2.xml": content.encode()}


def test_hard_link_to_an_earlier_prediction_keeps_its_content(cli, posts, output, tmp_path):
    content = '<?xml version="1.0"?>\n<author lang="en"\n  id="en1" gender="unknown" />'
    (tmp_path / "kept.xml").write_text(content)
    (output / "en").mkdir(parents=True)
    (output / "en/en1.xml").hardlink_to(tmp_path / "kept.xml")
    cli("predict", "-i", posts, "-o", output)
    assert "variety" in (output / "en/en1.xml").read_text()
    assert (tmp_path / "kept.xml").read_text() == content


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "item,price\ntea,3\n"),
        ("a.csv", POSTS),
        ("a.csv", "author,lang,posts\nann,en,3\n"),
        ("a.csv", "author,lang,posts,followers\nann,en,3,120\n"),
        ("a.csv", "author,lang,posts,gender\nann,en,3,female\n"),
        ("a.csv", "author,lang,posts,gender,gender_prob_male,notes\nann,en,3,male,0.9,check\n"),
        ("a.jsonl", '{"author": "ann", "lang": "en", "posts": ["hello"]}\n'),
        ("a.tsv", "\udcff\udcfe"),
    ],
)
def test_unrelated_table_is_not_replaced(cli, corpus, tmp_path, name, content):
    (tmp_path / name).write_text(content, errors="surrogateescape")
    log_output = cli("predict", "-i", corpus / "en", "-o", tmp_path / name, status=1).log_output
    assert "not a table of predictions" in log_output
    assert (tmp_path / name).read_text(errors="surrogateescape") == content


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.jsonl"])
def test_table_of_predictions_is_replaced(cli, corpus, tmp_path, name):
    for options in (["--edition", 2015, "--lang", "en"], ["--method", "spi"], ["--lang", "es"]):
        cli("predict", "-i", corpus, "-o", tmp_path / name, *options)
    assert "es1" in (tmp_path / name).read_text() and "en1" not in (tmp_path / name).read_text()


def test_killed_run_keeps_the_earlier_table(cli, posts, large_table, output):
    cli("predict", "-i", posts, "-o", output / "run.csv")
    old = (output / "run.csv").read_bytes()
    process = start_prediction(large_table, output / "run.csv")
    kill_when(process, lambda: any(file.stat().st_size > 2 * len(old) for file in output.iterdir()))
    assert (output / "run.csv").read_bytes() == old


def test_full_disk_keeps_the_earlier_table_and_adds_no_file(cli, corpus, posts, output):
    cli("predict", "-i", posts, "-o", output / "run.csv")
    before = read_directory(output)
    process = start_prediction(corpus, output / "run.csv", preexec_fn=limit_file_size(700))
    assert "cannot write" in process.communicate()[1] and process.returncode == 1
    assert read_directory(output) == before


def test_full_disk_leaves_no_partial_prediction(corpus, output):
    process = start_prediction(corpus / "en", output, preexec_fn=limit_file_size(20))
    assert "cannot write" in process.communicate()[1] and process.returncode == 1
    assert read_directory(output) == {}


def test_rerun_that_cannot_write_keeps_the_earlier_predictions(cli, corpus, output):
    cli("predict", "-i", corpus / "en", "-o", output)
    before = read_directory(output)
    process = start_prediction(corpus / "en", output, preexec_fn=limit_file_size(20))
    assert "cannot write" in process.communicate()[1] and process.returncode == 1
    assert read_directory(output) == before


def test_predictions_are_replaced_without_anonymous_files(cli, corpus, output, monkeypatch):
    cli("predict", "-i", corpus / "en", "-o", output)
    before = read_directory(output)
    (output / "en/en1.xml").write_text('<author id="en1" lang="en" gender="unknown"/>')
    monkeypatch.setattr("authorprof.io.pan.output._link_anonymous_file", lambda *_: False)
    cli("predict", "-i", corpus / "en", "-o", output)
    assert read_directory(output) == before


def test_killed_run_holds_only_whole_predictions(large_table, output):
    kill_when(start_prediction(large_table, output), (output / "en/0-010.xml").exists)
    ids = {f"en/{etree.fromstring(xml).get('id')}.xml" for xml in read_directory(output).values()}
    assert ids == read_directory(output).keys()


def test_concurrent_runs_leave_one_whole_table(large_table, output):
    processes = [
        start_prediction(large_table, output / "run.csv", "--method", m)
        for m in ("ensemble", "spi")
    ]
    for process in processes:
        assert "Wrote" in process.communicate()[1]
    assert list(read_directory(output)) == ["run.csv"]
    rows = list(csv.reader((output / "run.csv").read_text().splitlines()))
    assert len(rows) == AUTHOR_COUNT + 1 and len(set(map(len, rows))) == 1


def test_unreadable_author_loses_the_earlier_prediction(cli, corpus, output):
    cli("predict", "-i", corpus, "-o", output)
    (output / "en/notes.xml").write_text("<notes/>")
    expected = read_directory(output).keys() - {"en/en1.xml"}
    (corpus / "en/en1.xml").write_text("<auth")
    (corpus / "en/en2.xml").unlink()
    log_output = cli("predict", "-i", corpus, "-o", output, status=1).log_output
    assert read_directory(output).keys() == expected
    assert "2 other files" in log_output and "en2.xml" in log_output


@pytest.mark.parametrize("name", ["run", "run.csv"])
def test_rerun_whose_only_author_fails_removes_the_prediction(cli, corpus, output, name):
    cli("predict", "-i", corpus / "en/en1.xml", "-o", output / name)
    (corpus / "en/en1.xml").write_text("<auth")
    cli("predict", "-i", corpus / "en/en1.xml", "-o", output / name, status=1)
    assert b"en1" not in b"".join(read_directory(output).values())


def test_rerun_keeps_other_languages_and_ignores_a_wrong_model(cli, corpus, output):
    cli("predict", "-i", corpus, "-o", output)
    before = read_directory(output)
    (corpus / "es/es1.xml").write_text("<auth")
    cli("predict", "-i", corpus, "-o", output, "--lang", "en")
    wrong_model = EXAMPLES.parent / "tests/data/format-1"
    cli("predict", "-i", corpus / "en", "-o", output, "--model", wrong_model, status=1)
    assert read_directory(output) == before


def test_runs_inside_a_corpus_are_not_read_as_authors(cli, corpus, output):
    cli("predict", "-i", corpus, "-o", output)
    cli("predict", "-i", corpus, "-o", corpus / "baseline")
    (corpus / "baseline/en/en1.xml").write_text("")
    cli("predict", "-i", corpus, "-o", corpus / "run2")
    assert read_directory(corpus / "run2") == read_directory(output)


def test_author_file_with_no_posts_is_not_taken_for_a_prediction(cli, tmp_path, output):
    write_pan_corpus(tmp_path / "in", make_synthetic_authors(1))
    (tmp_path / "in/en/0.xml").write_text('<author id="0" lang="en" type="twitter"/>\n')
    cli("predict", "-i", tmp_path / "in", "-o", output)
    assert sorted(read_directory(output)) == ["en/0-000.xml", "en/0.xml"]


@pytest.mark.parametrize("name", ["loop", "loop/run", "loop.csv", "loop/run.csv"])
def test_symlink_loop_as_output_is_an_error(cli, corpus, tmp_path, name):
    for loop in ("loop", "loop.csv"):
        (tmp_path / loop).symlink_to(loop)
    assert (
        "cannot write" in cli("predict", "-i", corpus, "-o", tmp_path / name, status=1).log_output
    )
