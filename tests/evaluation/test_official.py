"""The prototext against the official scorers' output on 175 made-up runs, and running a jar."""

import json
import os
import sys
from dataclasses import replace

import pytest
from click.testing import CliRunner

from authorprof.cli import commands
from authorprof.evaluation.official import parse_prototext
from tests.evaluation.helpers import AUTHORS, write_pan_run, write_tables
from tests.files import TEST_DATA, read_directory
from tests.synthetic import write_pan_corpus

VECTORS = [
    json.loads(line) for line in (TEST_DATA / "scorer-vectors.jsonl").read_text().splitlines()
]
VECTORS_BY_NAME = {(int(vector["edition"]), vector["case"]): vector for vector in VECTORS}
FLAT, NESTED = (2014, 2015, 2016), (2017, 2018, 2021, 2022)

# The cases that differ on purpose. Each has its editions, the case whose official output is
# expected instead (or the expected English measures), and a part of the expected warning.
DIFFERENCES = [
    ("duplicate_prediction", (2015, 2016, *NESTED), "all_right", "would count every copy"),
    ("stray_file", FLAT + NESTED, "all_right", "makes the official scorer crash"),
    ("hidden_tracker_file", FLAT, "all_right", "makes the official scorer crash"),
    ("wrong_layout", FLAT, "all_right", "would crash on this layout"),
    ("wrong_layout", NESTED, "all_right", "would ignore predictions"),
    ("empty_file", (2014, 2015, 2016, 2017), {"gender": "0.8333"}, "official scorer crash"),
    ("empty_file", (2018,), {"gender_txt": "0.8333"}, "official scorer crash"),
    ("empty_file", (2021, 2022), {"type": "0.8333"}, "official scorer crash"),
    ("truth_language_missing", (2017, 2018, 2021), "truth_language_empty", "would crash without"),
    ("truth_blank_line", (2014,), "all_right", "would crash on its blank line"),
    ("missing_age_attribute", (2014,), {"gender": "1.0000", "age": "0.0000"}, "would crash"),
    ("upper_case_attribute_names", (2014,), {"gender": "0.0000"}, "would crash"),
    ("dutch_truth_two_columns", (2016,), "dutch_no_age_attribute", "would give no result"),
    ("truth_full_words_upper", (2015,), "all_right", "would score 0"),
    # The true values of `open` are 0.5, -0.1 and 0.2 twice over: the worst errors are 1, .6, .7.
    ("missing_prediction", (2015,), {"gender": "0.6667", "open": "0.4761"}, "would add no error"),
    ("no_predictions", (2015,), {"gender": "0.0000", "open": "0.7853"}, "would add no error"),
    ("upper_case_id", (2015,), {"gender": "0.0000", "open": "0.7853"}, "would add no error"),
    ("missing_traits", (2015,), {"gender": "1.0000", "open": "0.7853"}, "would take it for 0"),
    ("trait_nan", (2015,), {"stable": "0.0000", "open": "0.7853"}, "RMSE of NaN"),
]
DIFFERENCES_BY_NAME = {
    (year, case): (expected, warning)
    for case, years, expected, warning in DIFFERENCES
    for year in years
}

# A mock of java, which records its arguments and the staged files, and writes one measure.
MOCK_JAVA = f"""#!{sys.executable}
import json, pathlib, sys
*options, jar, run, truth, out = sys.argv[1:]
stage = pathlib.Path(out).parent
files = {{str(f.relative_to(stage)): f.read_text() for f in stage.rglob("*") if f.is_file()}}
pathlib.Path(jar).write_text(json.dumps([options, files]))
pathlib.Path(out, "evaluation.prototext").write_text('measure{{\\n key: "lang"\\n value: "en"\\n}}')
"""


def score_vector(name, directory, *options):
    vector = VECTORS_BY_NAME[name]
    for path, text in vector["files"].items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_bytes(text.encode())
    for path in vector["empty_dirs"]:
        (directory / path).mkdir(parents=True, exist_ok=True)
    paths = ["-p", directory / "predictions", "-t", directory / "truth", "-o", directory / "out"]
    result = CliRunner().invoke(commands, ["evaluate", *map(str, paths), *options])
    has_unreadable_prediction = name[1] == "empty_file"
    assert result.exit_code == int(has_unreadable_prediction), result.output
    return (directory / "out/evaluation.prototext").read_bytes().decode()


def test_vector_counts_match_the_docs():
    assert (len(VECTORS_BY_NAME), len(DIFFERENCES_BY_NAME)) == (175, 43)


@pytest.mark.parametrize(
    "name", sorted(VECTORS_BY_NAME.keys() - DIFFERENCES_BY_NAME.keys()), ids=str
)
def test_prototext_equals_the_official_output(name, tmp_path):
    options = ["--edition", "2014"] if name[0] == 2014 else []  # the others are detected
    assert score_vector(name, tmp_path, *options) == VECTORS_BY_NAME[name]["prototext"]


@pytest.mark.parametrize("name", sorted(DIFFERENCES_BY_NAME), ids=str)
def test_deliberate_difference_is_correct_and_explained(name, tmp_path, caplog):
    expected, warning = DIFFERENCES_BY_NAME[name]
    prototext = score_vector(name, tmp_path, "--edition", str(name[0]))
    assert (
        VECTORS_BY_NAME[name]["scorer_exit_code"] or prototext != VECTORS_BY_NAME[name]["prototext"]
    )
    assert warning in caplog.text
    if isinstance(expected, str):
        assert prototext == VECTORS_BY_NAME[name[0], expected]["prototext"]
    else:
        assert set(expected.items()) <= set(parse_prototext(prototext))


@pytest.mark.parametrize(
    ("name", "warning"),
    [
        ((2017, "padded_values"), "padded with white space"),
        ((2016, "gender_letters"), "accepts only the spelling 'male'"),
        ((2018, "plain_gender_attribute"), "must be exactly gender_txt"),
        ((2017, "upper_case_attribute_names"), "VARIETY does not count"),
        ((2017, "upper_case_id"), "only in letter case"),
        ((2015, "unparsable_trait"), "read as 0"),
        ((2015, "trait_out_of_range"), "outside -0.5 to 0.5"),
        ((2016, "missing_lang_attribute"), "leaves out age"),
        ((2017, "language_not_predicted"), "no predictions for en"),
    ],
    ids=str,
)
def test_likely_mistake_gets_a_warning(name, warning, tmp_path, caplog):
    score_vector(name, tmp_path)
    assert warning in caplog.text


@pytest.mark.parametrize("year", FLAT + NESTED)
def test_clean_run_gets_no_warning(year, tmp_path, caplog):
    score_vector((year, "all_right"), tmp_path, "--edition", str(year))
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_quote_in_a_trait_name_is_escaped(evaluate_tables, tmp_path):
    table = 'author,"a""b"\n1,red\n'
    evaluate_tables(table, table, "-o", tmp_path)
    assert r'key:"a\"b"' in (tmp_path / "evaluation.prototext").read_text()


def test_each_run_gets_a_prototext(cli, tmp_path, pan_truth):
    runs = ["-p", write_pan_run(tmp_path / "a", 3), "-p", write_pan_run(tmp_path / "b", 6)]
    cli("evaluate", *runs, "-t", pan_truth, "-o", tmp_path / "out")
    assert "0.9000" in (tmp_path / "out/run-1/evaluation.prototext").read_text()
    assert "0.8000" in (tmp_path / "out/run-2/evaluation.prototext").read_text()


def test_prototext_replaces_only_measures(cli, tmp_path):
    truth, run = "author,age\n1,20\n2,30\n3,40\n", "author,age\n1,23.5\n2,26.5\n3,43.5\n"
    arguments = "evaluate", *write_tables(tmp_path, truth, run), "-o", tmp_path
    cli(*arguments)
    cli(*arguments)
    path = tmp_path / "evaluation.prototext"
    assert 'value:"3.5000"' in path.read_text()
    path.write_text(annotated_text := path.read_text() + "# as submitted\n")
    assert "will not overwrite" in cli(*arguments, status=1).log_output
    assert path.read_text() == annotated_text


def test_jar_gets_a_clean_copy_in_its_layout(cli, tmp_path, monkeypatch):
    java, jar = tmp_path / "java", tmp_path / "scorer.jar"
    java.write_text(MOCK_JAVA)
    java.chmod(0o755)
    jar.touch()
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    run = write_pan_run(tmp_path / "run", 0)
    (run / "en/.tracking-results.yml").write_text("not a prediction")
    original_files = read_directory(run)
    authors_with_initials = [
        replace(a, labels=a.labels | {"gender": a.labels["gender"][0].upper()}) for a in AUTHORS
    ]
    truth = write_pan_corpus(tmp_path / "truth", authors_with_initials)

    record = json.loads(cli("evaluate", "-p", run, "-t", truth, "--official", jar, "--json").stdout)
    assert record["official"] == {"measures": [["lang", "en"]], "agrees": False}
    assert "DIFFER" in cli("evaluate", "-p", run, "-t", truth, "--official", jar).stdout
    options, staged_files = json.loads(jar.read_text())
    assert options == ["-Duser.language=en", "-Duser.country=US", "-jar"]
    assert staged_files.pop("truth/en/truth.txt").startswith("0-000:::female:::north\n")
    assert [staged_files.pop(f"truth/{lang}/truth.txt") for lang in ("es", "pt", "ar")] == [""] * 3
    assert sorted(staged_files) == [f"run/en/{author.id}.xml" for author in AUTHORS]
    assert read_directory(run) == original_files
