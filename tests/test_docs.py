"""The examples in the documentation produce the output that it shows, and its links resolve.

The `console`, `pycon` and `python` blocks of a page run in order, in one temporary directory. In
shown output, `...` matches any text and decimal numbers are compared within `TOLERANCE`.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import pytest

from authorprof.cli import COMMANDS, commands
from tests.files import EXAMPLES, REPOSITORY

PAGES = {
    str(path.relative_to(REPOSITORY)): path.read_text("utf-8")
    for pattern in ("*.md", "docs/*.md", "model/*.md", "examples/**/*.md")
    for path in sorted(REPOSITORY.glob(pattern))
}
CODE_BLOCK = re.compile(r"^```(console|pycon|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
CONSOLE_EXAMPLE = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
DECIMAL = r"[-+]?\d*\.\d+"
TOLERANCE = 0.05


def run_shell(command):
    """Return the interleaved stdout and stderr of `command`, which must exit with status 0."""
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    process = subprocess.run(
        command,
        shell=True,
        env=os.environ | {"PATH": search_path, "PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert process.returncode == 0, f"{command}\n{process.stdout}"
    return process.stdout


def run_examples(page_text):
    """Run the examples of a page, and yield the source, shown output and actual output of each."""
    namespace = {"__name__": "example"}
    for language, block in CODE_BLOCK.findall(page_text):
        if language == "python":
            exec(block, namespace)
        elif language == "console":
            for command, shown_output in CONSOLE_EXAMPLE.findall(block):
                yield command, shown_output, run_shell(command)
        else:
            for example in doctest.DocTestParser().get_examples(block):
                with redirect_stdout(StringIO()) as output:
                    exec(compile(example.source, "<example>", "single"), namespace)
                yield example.source, example.want.replace("<BLANKLINE>", ""), output.getvalue()


def match_output(shown_output, actual_output):
    """Match the outputs regardless of spacing. The groups are the decimals of `actual_output`."""
    patterns = []
    for token in re.findall(rf"\.\.\.|{DECIMAL}|\w+|\S", shown_output):
        is_decimal = re.fullmatch(DECIMAL, token)
        patterns.append(
            ".*?" if token == "..." else f"({DECIMAL})" if is_decimal else re.escape(token)
        )
    return re.fullmatch(r"\s*+".join(["", *patterns, ""]), actual_output, re.DOTALL)


def is_same_output(shown_output, actual_output):
    match = match_output(shown_output, actual_output)
    shown_numbers = match_output(shown_output, shown_output).groups()
    expected = pytest.approx(list(map(float, shown_numbers)), abs=TOLERANCE)
    return bool(match) and list(map(float, match.groups())) == expected


@pytest.mark.parametrize(
    ("actual_output", "expected"),
    [
        ("gender:  female (0.71)\nany text\nWrote 2 rows\n", True),
        ("gender: male (0.70)\nWrote 2 rows", False),
        ("gender: female (0.90)\nWrote 2 rows", False),
        ("gender: female (0.70)\nWrote 3 rows", False),
        ("gender: female (0.70)\nWrote 2 rows\nError", False),
    ],
)
def test_output_comparison(actual_output, expected):
    assert is_same_output("gender: female (0.70)\n...\nWrote 2 rows\n", actual_output) == expected


@pytest.mark.parametrize("page", [page for page in PAGES if CODE_BLOCK.search(PAGES[page])])
def test_examples_produce_shown_output(page, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for source, shown_output, actual_output in run_examples(PAGES[page]):
        assert is_same_output(shown_output, actual_output), f"{source}\n{actual_output}"


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (REPOSITORY / page).parent / name if name else REPOSITORY / page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in anchors


@pytest.mark.parametrize("command_name", COMMANDS)
def test_every_option_is_documented(command_name):
    manual = "".join(text for page, text in PAGES.items() if page.startswith("docs"))
    documented_options = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", manual))
    parameters = commands.get_command(None, command_name).params
    options = [parameter.opts for parameter in parameters if parameter.opts[0].startswith("-")]
    assert [names for names in options if documented_options.isdisjoint(names)] == []
