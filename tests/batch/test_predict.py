"""Batch prediction from files to files, with the bundled models. All posts are made up."""

import csv
import subprocess
import sys
import warnings
from dataclasses import replace

import pytest
from distributed import Client
from lxml import etree

from authorprof import Profiler, read_pan
from authorprof.batch import open_runner, predict_files
from authorprof.io.tables import TableOptions
from authorprof.methods import METHODS
from tests.files import EXAMPLES, read_directory
from tests.synthetic import make_synthetic_authors, write_pan_corpus

POST = "<document>What a lovely day</document>"


@pytest.mark.parametrize("method", METHODS)
def test_run_matches_the_python_api(cli, corpus, output, method):
    log_output = cli("predict", "-i", corpus, "-o", output, "--method", method).log_output
    assert "PAN 2017" in log_output
    authors = read_pan(corpus).authors
    assert len(read_directory(output)) == len(authors)
    for author in authors:
        (profile,) = Profiler.load(author.lang, method, edition=2017).predict([author])
        written = etree.parse(output / author.lang / f"{author.id}.xml").getroot().attrib
        assert written == {"id": author.id, "lang": author.lang, **profile.labels}


@pytest.mark.parametrize(
    ("file", "xml", "written", "attributes"),
    [
        (
            "a.xml",
            f'<author type="blog" lang="EN"><documents>{POST}</documents></author>',
            "a.xml",
            "type age_group gender",
        ),
        (
            "it/a.xml",
            f'<author lang="it">{POST}</author>',
            "a.xml",
            "type gender extroverted stable agreeable conscientious open",
        ),
        (
            "en/text/a.xml",
            f'<author lang="en"><documents>{POST}</documents></author>',
            "en/a.xml",
            "gender_txt gender_comb",
        ),
    ],
)
def test_each_edition_has_its_attributes(cli, tmp_path, output, file, xml, written, attributes):
    path = tmp_path / "in" / file
    path.parent.mkdir(parents=True)
    path.write_text(xml)
    cli("predict", "-i", tmp_path / "in", "-o", output)
    assert list(etree.parse(output / written).getroot().attrib) == [
        "id",
        "lang",
        *attributes.split(),
    ]


def test_labels_in_root_attributes_have_no_effect(cli, corpus, output):
    cli("predict", "-i", corpus, "-o", output / "clean.csv")
    for file in corpus.rglob("*.xml"):
        leak = '<author gender="MALE" age_group="65-XX" class="1" '
        file.write_text(file.read_text().replace("<author ", leak))
    cli("predict", "-i", corpus, "-o", output / "leaky.csv")
    assert (output / "clean.csv").read_bytes() == (output / "leaky.csv").read_bytes()


def test_failed_authors_do_not_affect_the_others(cli, corpus, output):
    (corpus / "en/broken.xml").write_text('<author lang="en">\n<documents><document>cut')
    (corpus / "en/silent.xml").write_text('<author lang="en"><documents/></author>')
    write_pan_corpus(corpus, make_synthetic_authors(1, lang="fi"))
    log_output = cli("predict", "-i", corpus, "-o", output, status=1).log_output
    assert "broken.xml, line 2" in log_output
    assert "training prior to 1 author with no words: silent" in log_output
    assert "'fi'" in log_output and "authorprof train" in log_output
    assert len(read_directory(output)) == len(read_pan(EXAMPLES / "pan17").authors) + 1


def test_output_equal_to_the_input_is_refused(cli, corpus):
    before = read_directory(corpus)
    assert "overwrite" in cli("predict", "-i", corpus, "-o", corpus, status=1).log_output
    assert read_directory(corpus) == before


def test_rerun_repairs_a_killed_run_and_deletes_nothing(cli, corpus, output):
    cli("predict", "-i", corpus, "-o", output)
    (output / "notes.txt").write_text("mine")
    expected = read_directory(output)
    (output / "en/en1.xml").write_text("")
    (output / "es/es1.xml").unlink()
    cli("predict", "-i", corpus, "-o", output)
    assert read_directory(output) == expected


def test_unwritable_output_and_empty_input_are_errors(cli, corpus, output, tmp_path):
    output.write_text("a file")
    assert (
        f"cannot write to {output}"
        in cli("predict", "-i", corpus, "-o", output, status=1).log_output
    )
    (tmp_path / "empty").mkdir()
    assert (
        "no authors" in cli("predict", "-i", tmp_path / "empty", "-o", output, status=1).log_output
    )


def test_table_and_pan_files_give_the_same_predictions(cli, tmp_path, output):
    authors = [replace(a, id=f"={n:03}") for n, a in enumerate(make_synthetic_authors(6))]
    rows = [(author.id, author.posts[n]) for n in range(12) for author in authors]
    with open(tmp_path / "posts.csv", "w", newline="") as file:
        csv.writer(file).writerows([("author", "text"), *rows])
    options = ["--edition", 2017, "--lang", "en"]
    cli("predict", "-i", tmp_path / "posts.csv", "-o", output / "table.csv", *options)
    cli(
        "predict",
        "-i",
        write_pan_corpus(tmp_path / "pan", authors),
        "-o",
        output / "pan.csv",
        *options,
    )
    assert (output / "table.csv").read_text() == (output / "pan.csv").read_text()
    assert "\n'=000,en,12," in (output / "pan.csv").read_text()


@pytest.mark.parametrize("name", ["run", "run.csv"])
def test_worker_count_has_no_effect(corpus, output, monkeypatch, name):
    predict_files(corpus, output / "one" / name, jobs=1)
    monkeypatch.setattr("authorprof.records.BATCH_CHARACTERS", 1)
    monkeypatch.setattr("authorprof.batch.runner._MIN_CHARACTERS_PER_WORKER", 1)
    predict_files(corpus, output / "three" / name, jobs=3)
    assert read_directory(output / "one") == read_directory(output / "three") != {}


def test_table_options_are_keywords(tmp_path, output):
    (tmp_path / "posts.csv").write_text("who,body,tongue\nann,What a lovely day,en\n")
    names = {"author_column": "who", "text_column": "body", "lang_column": "tongue"}
    assert predict_files(tmp_path / "posts.csv", output, **names).predicted_count == 1
    assert list(read_directory(output)) == ["en/ann.xml"]
    with pytest.raises(TypeError, match="colour"):
        predict_files(tmp_path / "posts.csv", output, colour="red")


def write_rows(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("author", "lang", "text"), *rows])
    return path


def read_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_rows_keep_the_input_order_across_languages(tmp_path):
    texts = {"en": "What a lovely day", "nl": "Wat een mooie dag", "es": "Qué día tan bonito"}
    rows = [(f"{lang}{index}", lang, text) for index in range(3) for lang, text in texts.items()]
    predict_files(write_rows(tmp_path / "posts.csv", rows), tmp_path / "run.csv")
    written_rows = read_rows(tmp_path / "run.csv")
    assert [row["author"] for row in written_rows] == [row[0] for row in rows]
    for row in written_rows:
        [profile] = Profiler.load(row["lang"]).predict([[texts[row["lang"]]]])
        expected = profile.probabilities["gender"]["male"]
        assert float(row["gender_prob_male"]) == pytest.approx(expected, abs=1e-6)
        assert row["variety"] == profile.labels.get("variety", "")


@pytest.mark.parametrize("lang", ["en", ""])
def test_author_with_no_words_has_empty_cells(cli, tmp_path, lang):
    rows = [("a", lang, "https://example.org"), ("b", "en", "A fine day"), ("c", lang, "@someone")]
    table = write_rows(tmp_path / "posts.csv", rows)
    log_output = cli("predict", "-i", table, "-o", tmp_path / "run.csv").log_output
    assert "2 authors with no words: a, c" in log_output and "Wrote 1 prediction" in log_output
    first, second, third = (list(row.values()) for row in read_rows(tmp_path / "run.csv"))
    assert first[1:3] == third[1:3] == [lang, "0"]
    assert not any(first[3:] + third[3:]) and all(second)


def test_pan_run_has_the_prior_for_an_author_with_no_words(tmp_path, output):
    rows = [("empty", "en", "<br>"), ("link", "en", "https://example.org")]
    predict_files(write_rows(tmp_path / "posts.csv", rows), output).check()
    prior = Profiler.load("en", edition=2017).predict_texts([""])
    for name in ("empty", "link"):
        attributes = etree.parse(output / f"en/{name}.xml").getroot().attrib
        assert attributes["variety"] == prior.get_labels("variety")[0]


def test_text_too_short_to_identify_is_counted_and_gets_no_language(cli, tmp_path, output):
    words = ["ok", "hi", "no", "yes", "ha", "oh", "so"]
    rows = [(f"id-{word}", "", word) for word in words]
    table = write_rows(tmp_path / "posts.csv", [("ann", "en", "A fine day"), *rows])
    log_output = cli("predict", "-i", table, "-o", output / "run.csv").log_output
    assert "7 authors with too little text to identify a language (use --lang)" in log_output
    assert "id-ha, and 2 more" in log_output
    assert {row["lang"] + row["gender"] for row in read_rows(output / "run.csv")[1:]} == {""}
    assert "--lang" in cli("predict", "-i", table, "-o", output / "run", status=1).log_output
    assert list(read_directory(output / "run")) == ["en/ann.xml"]
    cli("predict", "-i", table, "-o", output / "run.csv", "--lang", "en")
    assert all(row["gender"] for row in read_rows(output / "run.csv"))


def test_table_with_only_empty_rows_has_status_1(cli, tmp_path):
    table = write_rows(tmp_path / "posts.csv", [("a", "en", "@someone")])
    result = cli("predict", "-i", table, "-o", "-", status=1)
    assert "no author got a prediction" in result.log_output and "\na,en,0," in result.stdout


def test_table_without_any_language_can_be_replaced_by_a_rerun(cli, tmp_path):
    table, run = write_rows(tmp_path / "posts.csv", [("a", "", "ok")]), tmp_path / "run.csv"
    cli("predict", "-i", table, "-o", run, status=1)
    assert read_rows(run)[0]["gender"] == ""
    cli("predict", "-i", table, "-o", run, "--lang", "en")
    assert read_rows(run)[0]["gender"] != ""


def test_run_that_finds_no_model_keeps_the_earlier_table(cli, tmp_path):
    run = tmp_path / "run.csv"
    cli("predict", "--text", "A fine day", "-o", run)
    before = run.read_bytes()
    table = write_rows(tmp_path / "posts.csv", [("a", "fi", "Hyvää päivää"), ("b", "", "ok")])
    cli("predict", "-i", table, "-o", run, status=1)
    assert run.read_bytes() == before


def test_each_model_is_loaded_once_however_many_languages_there_are(tmp_path, monkeypatch):
    languages = ["en", *(f"{first}{second}" for first in "bk" for second in "aeghimnors")]
    rows = [(index, lang, "A fine day") for index, lang in enumerate(languages * 5)]
    load_profiler, loaded_languages = Profiler.load, []

    def record_load(lang, *args):
        loaded_languages.append(lang)
        return load_profiler(lang, *args)

    monkeypatch.setattr(Profiler, "load", record_load)
    monkeypatch.setattr("authorprof.records.BATCH_CHARACTERS", 3000)
    summary = predict_files(write_rows(tmp_path / "posts.csv", rows), tmp_path / "run.csv")
    assert (summary.predicted_count, len(summary.failed)) == (5, 100)
    assert loaded_languages.count("en") == 1
    assert len(loaded_languages) == len(set(loaded_languages))


def test_pan_input_needs_no_temporary_directory(tmp_path, output):
    post = "Esta mañana fuimos al mercado del barrio y compramos naranjas para toda la semana"
    (tmp_path / "eva.xml").write_text(f"<author><document>{post}</document></author>")
    program = (
        "import sys, tempfile; from authorprof.cli import main\n"
        f"tempfile.tempdir = {str(tmp_path / 'absent')!r}; main(sys.argv[1:])"
    )
    arguments = ["predict", "-i", tmp_path / "eva.xml", "-o", output, "--lang", "en"]
    result = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True
    )
    assert "writing another language: eva (es, not en)" in result.stderr


def test_map_passes_the_authors_with_words_by_language(tmp_path):
    rows = [("a", "en", "A fine day"), ("b", "fi", "Hyvää päivää"), ("c", "en", "@someone")]
    runner = open_runner(write_rows(tmp_path / "posts.csv", rows), TableOptions())
    results = runner.map(
        lambda profiler, batch: (profiler.method, batch.authors.ids, batch.texts),
        without_model=lambda lang, batch: (lang, batch.authors.ids),
    )
    assert list(results) == [("ensemble", ["a"], ["A fine day\n"]), ("fi", ["b"])]
    assert (runner.summary.without_words, runner.summary.failed) == (["c"], [])


def test_dask_cluster_matches_one_process_and_gets_the_model_once(corpus, output, monkeypatch):
    profiler, authors = Profiler.load("en"), make_synthetic_authors(8)
    expected = profiler.predict(authors)
    predict_files(corpus, output / "local", jobs=1)
    reduce_profiler, pickled_profilers = Profiler.__reduce__, []
    monkeypatch.setattr("authorprof.profiler._AUTHORS_PER_REMOTE_BATCH", 1)
    monkeypatch.setattr(
        Profiler, "__reduce__", lambda self: pickled_profilers.append(self) or reduce_profiler(self)
    )
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        predict_files(corpus, output / "remote", executor=client.get_executor())
        with warnings.catch_warnings(action="error", category=UserWarning):
            assert profiler.predict(authors, client.get_executor()) == expected
    assert len(pickled_profilers) < len(authors) / 2
    assert read_directory(output / "local") == read_directory(output / "remote") != {}
