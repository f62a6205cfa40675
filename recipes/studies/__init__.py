"""The studies behind the documentation's figures. Each yields its tables with their names."""

from collections.abc import Iterator, Sequence

Row = Sequence[str | float]
Tables = Iterator[tuple[str, Sequence[Row]]]
"""The first row of a table is its header."""


def format_corpus_name(name: str) -> str:
    return f"`{name.removeprefix('genres/')}`"
