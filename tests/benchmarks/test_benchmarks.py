"""The benchmark's inputs, stored runs and tables. No test asserts a duration."""

import csv
import os
import sys
from collections import Counter
from dataclasses import replace

import pytest

from authorprof import read_pan
from benchmarks import datasets, peer
from benchmarks.__main__ import PAGE, run_row
from benchmarks.markdown import format_markdown_table, format_results, replace_table
from benchmarks.measure import Job, ResultStore, Run, measure_job
from benchmarks.rows import Row, Table, build_tables
from benchmarks.workspace import Workspace

linux_only = pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="pins cores")


@pytest.fixture
def source(tmp_path):
    """A corpus of four synthetic authors, whose posts all start with their labels."""
    directory = tmp_path / "en"
    directory.mkdir()
    labels = [("male", "canada"), ("female", "ireland")] * 2
    for index, (gender, variety) in enumerate(labels):
        posts = "".join(f"<document>{gender} {variety} &amp; {n}</document>" for n in range(100))
        xml = f'<author lang="en"><documents>{posts}</documents></author>'
        (directory / f"{index}.xml").write_text(xml)
    lines = [f"{index}:::{gender}:::{variety}" for index, (gender, variety) in enumerate(labels)]
    (directory / "truth.txt").write_text("\n".join(lines))
    return directory


def make_python_job(name, code):
    return Job(name, [sys.executable, "-S", "-c", code])


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_resampled_authors_get_posts_of_authors_with_the_same_labels(source, tmp_path):
    datasets.write_resampled_authors(tmp_path / "resampled", source, 10)
    authors = read_pan(tmp_path / "resampled").authors
    assert [len(author.posts) for author in authors] == [100] * 10
    for author in authors:
        prefix = "{gender} {variety} & ".format(**author.labels)
        assert all(post.startswith(prefix) for post in author.posts)


def test_corpus_is_copied_with_unknown_language_code(source, tmp_path):
    datasets.copy_as_unknown_language(tmp_path / "xx", source)
    copies, authors = read_pan(tmp_path / "xx").authors, read_pan(source).authors
    assert [(copy.lang, copy.posts, copy.labels) for copy in copies] == [
        ("xx", author.posts, author.labels) for author in authors
    ]


def test_multilingual_table_tags_a_fifth_of_authors_with_25_languages(source, tmp_path):
    datasets.write_multilingual_table(tmp_path / "posts.csv", source, 500)
    counts = Counter(row["lang"] for row in read_rows(tmp_path / "posts.csv"))
    assert counts.pop("en") == 400
    assert list(counts.values()) == [4] * 25


def test_peer_writes_pan_and_csv_predictions(source, tmp_path):
    peer.train_model(source, tmp_path / "model")
    peer.predict_pan(source, tmp_path / "model", tmp_path / "run")
    expected = '<author id="1" lang="en" gender="female" variety="ireland"/>'
    assert (tmp_path / "run" / "1.xml").read_text() == expected

    datasets.write_shuffled_table(tmp_path / "posts.csv", source, 2, 100)
    peer.predict_csv(tmp_path / "posts.csv", tmp_path / "model", tmp_path / "run.csv")
    varieties = {row["author"]: row["variety"] for row in read_rows(tmp_path / "run.csv")}
    assert varieties == {"user0": "canada", "user1": "ireland"}


@linux_only
def test_job_is_pinned_to_one_core_and_its_peak_memory_is_measured(tmp_path):
    code = "import os; assert len(os.sched_getaffinity(0)) == 1; b'x' * 100_000_000"
    assert measure_job(make_python_job("large", code), tmp_path).megabytes > 100


@linux_only
def test_jobs_alternate_and_stored_runs_are_not_repeated(tmp_path):
    log, store = tmp_path / "log", ResultStore(tmp_path)
    a, b = (make_python_job(name, f"open({str(log)!r}, 'a').write({name!r})") for name in "ab")
    assert run_row(Row("", a, b), store, tmp_path, repeats=2, budget=1000)
    store.clear_runs(a)
    assert run_row(Row("", a, b), store, tmp_path, repeats=2, budget=0)
    assert log.read_text() == "abab" + "a"


@linux_only
def test_failed_job_stores_no_run(tmp_path, capsys):
    job, store = make_python_job("broken", "raise SystemExit('no model')"), ResultStore(tmp_path)
    assert not run_row(Row("", job), store, tmp_path, repeats=1, budget=0)
    assert store.read_runs(job) == []
    assert "no model" in capsys.readouterr().err


def test_table_has_medians_and_ratios_of_measured_rows(tmp_path):
    job, baseline, store = Job("job", []), Job("baseline", []), ResultStore(tmp_path)
    for run in Run(1, 90), Run(2, 100), Run(9, 300):
        store.add_run(job, run)
    store.add_run(baseline, Run(40, 1200))
    rows = [Row("Done", job, baseline), Row("Not run", Job("other", []), baseline)]
    table = format_results(Table("name", rows, "Peer", shows_speedup=True), store)
    assert table.endswith("| Done | 2.00 s | 100 MB | 40.0 s | 1200 MB | 20 | 1/12.0 | 3, 1 |\n")


def test_overhead_is_subtracted_and_baseline_is_multiplied(tmp_path):
    store = ResultStore(tmp_path)
    job, baseline, engine = jobs = [Job(name, []) for name in ("job", "baseline", "engine")]
    for measured_job, seconds in zip(jobs, (3, 21, 1), strict=True):
        store.add_run(measured_job, Run(seconds, None))
    net_jobs = (replace(side, overhead_job=engine) for side in (job, baseline))
    rows = [Row("Net", *net_jobs), Row("Folds", job, baseline, baseline_multiplier=5)]
    table = format_results(Table("name", rows, "Peer", shows_speedup=True), store)
    assert table.splitlines()[2:] == [
        "| Net | 2.00 s |  | 20.0 s |  | 10 |  | 1, 1 |",
        "| Folds | 3.00 s |  | 105.0 s |  | 35 |  | 1, 1 |",
    ]


@linux_only
def test_every_table_has_a_marker_in_the_docs(tmp_path):
    for table in build_tables(Workspace(tmp_path, tmp_path)):
        page = replace_table(PAGE.read_text(), table.name, "| new |\n")
        assert f"<!-- {table.name} -->\n| new |\n\n" in page


def test_replace_table_changes_only_the_named_table():
    page = "<!-- a -->\n| old |\n\ntext\n<!-- b -->\n| kept |\n"
    table = format_markdown_table([["x", "y"], ["z", "0.5"]])
    expected = page.replace("| old |", "| x | y |\n| --- | --: |\n| z | 0.5 |")
    assert replace_table(page, "a", table) == expected
