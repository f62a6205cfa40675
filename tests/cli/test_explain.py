"""The inputs and options of `authorprof explain`. Every post here is made up."""

import re

import pytest

from authorprof import Author
from authorprof.methods import METHODS
from tests.files import EXAMPLES
from tests.synthetic import write_pan_corpus

AUTHOR_FILE = EXAMPLES / "pan17/en/en1.xml"
POST = "Off to Cork for the weekend, should be grand"


def list_traits(result):
    return re.findall(r"^(\w+): .*, ahead of", result.stdout, re.MULTILINE)


@pytest.mark.parametrize("method", METHODS)
def test_every_trait_is_explained_by_default(cli, method):
    result = cli("explain", EXAMPLES / "pan17", "--author", "es1", "--method", method)
    assert sorted(list_traits(result)) == ["gender", "variety"]
    assert "statistical guess" in result.stdout


def test_repeated_trait_option_is_honoured_with_aliases(cli):
    options = "--trait", "variety", "--trait", "sex", "--trait", "gender"
    assert list_traits(cli("explain", AUTHOR_FILE, *options)) == ["variety", "gender"]


def test_trait_outside_the_detected_edition_uses_the_default_heads(cli):
    assert list_traits(cli("explain", AUTHOR_FILE, "--trait", "age")) == ["age"]
    result = cli("explain", AUTHOR_FILE, "--trait", "age", "--edition", 2017, status=1)
    assert "no trait 'age'" in result.log_output


def test_input_with_several_authors_needs_the_author_option(cli):
    assert "--author" in cli("explain", EXAMPLES / "posts.csv", status=1).log_output


def test_author_with_no_text_is_refused(cli, tmp_path):
    write_pan_corpus(tmp_path, [Author("empty", [""], "en")])
    assert "nothing to explain" in cli("explain", tmp_path, status=1).log_output


def test_text_stdin_and_several_files_give_the_same_explanation(cli, tmp_path):
    posts = POST, "that was some craic last night"
    rows = [f'text,"{post}"\n' for post in posts]
    for index, row in enumerate(rows):
        (tmp_path / f"{index}.csv").write_text("author,text\n" + row)
    options = "--lang", "en", "--trait", "variety"
    expected = cli("explain", "--text", posts[0], "--text", posts[1], *options).stdout
    assert expected.startswith("text: 2 posts")
    assert cli("explain", "-", *options, stdin="author,text\n" + "".join(rows)).stdout == expected
    assert cli("explain", tmp_path, *options).stdout == expected
    assert cli("explain", *sorted(tmp_path.iterdir()), *options).stdout == expected


@pytest.mark.parametrize("arguments", [(), (AUTHOR_FILE, "--text", POST)])
def test_exactly_one_kind_of_input_is_required(cli, arguments):
    assert "either FILE or --text" in cli("explain", *arguments, status=2).log_output


def test_notice_is_left_out_and_counted(cli):
    result = cli("explain", "--text", POST, "--text", "<Media omitted>", "--lang", "en")
    assert "1 notice" in result.log_output and "omitted" not in result.stdout
