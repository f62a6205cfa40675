"""Writers of the benchmark's inputs. They recombine real posts, and are valid for timing only.

Each writer takes the path to create, and the directory of a labelled PAN corpus to draw from.
"""

import csv
import json
import random
import shutil
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from pathlib import Path
from xml.sax.saxutils import escape

import authorprof
from authorprof.records import Author

POSTS_PER_AUTHOR = 100
OTHER_LANGUAGES = "ar ca cs da de el es fa fi fr hi id it ja ko nl no pl pt ro ru sv th tr zh"
TABLE_HEADER = ("author", "lang", "text")

TableRow = tuple[str, str, str]
"""The cells of `TABLE_HEADER`."""


def copy_first_authors(target: Path, source: Path, author_count: int) -> None:
    """Copy the first `author_count` author files."""
    target.mkdir()
    for path in sorted(source.glob("*.xml"))[:author_count]:
        shutil.copyfile(path, target / path.name)


def copy_as_unknown_language(target: Path, source: Path) -> None:
    """Copy the corpus with the language code `xx`, for which no word vectors are bundled."""
    target.mkdir()
    for path in source.iterdir():
        (target / path.name).write_bytes(path.read_bytes().replace(b'lang="en"', b'lang="xx"', 1))


def write_resampled_authors(target: Path, source: Path, author_count: int) -> None:
    """Write a corpus in which each author's posts are drawn from authors with the same labels."""
    authors = _read_authors(source)
    documents_by_labels: dict[str, list[str]] = defaultdict(list)
    for author in authors:
        documents_by_labels[_format_labels(author)] += map(_format_document, author.posts)
    rng = random.Random(0)
    truth_lines = rng.choices(list(map(_format_labels, authors)), k=author_count)
    target.mkdir()
    for index, labels in enumerate(truth_lines):
        documents = rng.sample(documents_by_labels[labels], POSTS_PER_AUTHOR)
        _write_author(target / f"{index}.xml", documents)
    _write_truth(target, truth_lines)


def write_large_author(target: Path, source: Path, byte_count: int) -> None:
    """Write one author file of about `byte_count` bytes."""
    documents = []
    for post in cycle(_read_posts(source)):
        documents.append(_format_document(post))
        byte_count -= len(documents[-1].encode())
        if byte_count <= 0:
            break
    _write_author(target, documents)


def write_run_and_truth(target: Path, source: Path, author_count: int) -> None:
    """Write predictions to `run/en` and their truth to `truth/en`. A fifth are random guesses."""
    source_authors = _read_authors(source)
    authors = list(islice(cycle(source_authors), author_count))
    run_directory, truth_directory = target / "run" / "en", target / "truth" / "en"
    run_directory.mkdir(parents=True)
    truth_directory.mkdir(parents=True)
    rng = random.Random(0)
    for index, author in enumerate(authors):
        labels = (author if index % 5 else rng.choice(source_authors)).labels
        attributes = f'gender="{labels["gender"]}" variety="{labels["variety"]}"'
        prediction = f'<author id="{index}" lang="en" {attributes}/>'
        (run_directory / f"{index}.xml").write_text(prediction)
    _write_truth(truth_directory, map(_format_labels, authors))


def write_table(target: Path, source: Path, author_count: int, post_count: int) -> None:
    """Write `author_count` authors of `post_count` posts, as CSV, JSON Lines or Parquet."""
    _write_rows(target, _make_rows(source, author_count, post_count))


def write_shuffled_table(target: Path, source: Path, author_count: int, post_count: int) -> None:
    """As `write_table`, with the rows in random order."""
    rows = _make_rows(source, author_count, post_count)
    random.Random(0).shuffle(rows)
    _write_rows(target, rows)


def write_untagged_table(target: Path, source: Path, author_count: int, post_count: int) -> None:
    """As `write_table`, without the language column."""
    rows = _make_rows(source, author_count, post_count)
    _write_rows(target, [(author_id, post) for author_id, _, post in rows], ("author", "text"))


def write_multilingual_table(target: Path, source: Path, author_count: int) -> None:
    """Write authors of one post, every fifth of whom is tagged with one of 25 other languages."""
    rows, other_languages = _make_rows(source, author_count, 1), cycle(OTHER_LANGUAGES.split())
    rows[::5] = [(author_id, next(other_languages), post) for author_id, _, post in rows[::5]]
    _write_rows(target, rows)


def write_text_files(target: Path, source: Path, author_count: int) -> None:
    """Write the first `author_count` authors as `.txt` files with one post per line."""
    target.mkdir()
    for author in _read_authors(source)[:author_count]:
        lines = (" ".join(post.split()) for post in author.posts)
        (target / f"{author.id}.txt").write_text("\n".join(lines), "utf-8")


def write_post_lists(target: Path, source: Path, author_count: int) -> None:
    """Write the first `author_count` authors as a JSON list of lists of posts."""
    authors = _read_authors(source)[:author_count]
    target.write_text(json.dumps([list(author.posts) for author in authors]))


def _read_authors(source: Path) -> Sequence[Author]:
    return authorprof.read_pan(source).authors


def _read_posts(source: Path) -> list[str]:
    return [post for author in _read_authors(source) for post in author.posts]


def _make_rows(source: Path, author_count: int, post_count: int) -> list[TableRow]:
    """Assign consecutive posts to new authors, and reuse the posts if there are too few."""
    posts = islice(cycle(_read_posts(source)), author_count * post_count)
    return [(f"user{index // post_count}", "en", post) for index, post in enumerate(posts)]


def _write_rows(
    target: Path, rows: Sequence[Sequence[str]], header: Sequence[str] = TABLE_HEADER
) -> None:
    records = (dict(zip(header, row, strict=True)) for row in rows)
    if target.suffix == ".parquet":
        from pyarrow import Table, parquet

        parquet.write_table(Table.from_pylist(list(records)), target)
    elif target.suffix == ".jsonl":
        target.write_text("".join(json.dumps(record) + "\n" for record in records))
    else:
        with target.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *rows])


def _format_labels(author: Author) -> str:
    return f"{author.labels['gender']}:::{author.labels['variety']}"


def _format_document(post: str) -> str:
    content = escape(post) if "]]>" in post else f"<![CDATA[{post}]]>"
    return f"<document>{content}</document>\n"


def _write_author(path: Path, documents: Iterable[str]) -> None:
    body = "".join(documents)
    path.write_text(f'<author lang="en"><documents>\n{body}</documents></author>\n', "utf-8")


def _write_truth(directory: Path, truth_lines: Iterable[str]) -> None:
    lines = (f"{index}:::{labels}\n" for index, labels in enumerate(truth_lines))
    (directory / "truth.txt").write_text("".join(lines))
