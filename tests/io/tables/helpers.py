"""Helpers for the tests of tables. Every author and post in these tests is made up."""

import csv

from authorprof.io.inputs import open_source
from authorprof.io.tables import TableOptions

ENGLISH = "We walked to the market this morning and bought some apples for the children"
SPANISH = "Esta mañana fuimos al mercado y compramos unas manzanas para los niños"
GERMAN = "Heute Morgen sind wir zum Markt gegangen und haben Äpfel für die Kinder gekauft"


def write_csv(path, header, *rows):
    """Write `rows` under the space-separated names in `header`, and return `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])
    return path


def read_csv(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def read_authors(inputs, lang="en", **options):
    return open_source(inputs, lang, TableOptions(**options)).read_corpus().authors


def read_posts(inputs, lang="en", **options):
    """Return each author's posts, by id."""
    return {author.id: author.posts for author in read_authors(inputs, lang, **options)}


def stream_authors(inputs, lang="en", **options):
    """Return the authors of all batches, in the order of their first rows."""
    batches = open_source(inputs, lang, TableOptions(**options)).iter_batches()
    return [author for batch in batches for author in batch.iter_authors()]


def save_frame(frame, path):
    """Save a pandas frame in the format that the suffix of `path` names."""
    if ".json" in path.name:
        frame.to_json(path, orient="records", lines=".jsonl" in path.name)
    elif path.suffix == ".parquet":
        frame.to_parquet(path, row_group_size=50)
    elif path.suffix == ".xlsx":
        frame.to_excel(path, index=False)
    else:
        frame.to_csv(path, index=False, sep="\t" if ".tsv" in path.name else ",")
    return path
