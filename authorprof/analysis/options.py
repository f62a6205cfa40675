"""Validation of the keyword arguments that the analyses share."""

from collections.abc import Sequence
from numbers import Integral

from authorprof.errors import AuthorprofError
from authorprof.io.source import Source
from authorprof.io.tables import TableSource
from authorprof.labels import to_names


def check_positive_integer(parameter: str, value: object) -> None:
    if not isinstance(value, Integral) or int(value) < 1:
        raise AuthorprofError(f"{parameter}={value!r} must be a positive integer")


def to_group_column(by: str | Sequence[str] | None) -> str | None:
    """Return the one column that `by` names, if any."""
    names = to_names(by)
    if len(names) > 1:
        raise AuthorprofError(
            f"by={by!r} must be the name of one column. To group by several, combine them into a "
            "new column"
        )
    return names[0] if names else None


def check_source_has_groups(source: Source, by: str | None) -> None:
    if by and not isinstance(source, TableSource):
        raise AuthorprofError(f"{source.name}: --by names a column, and only a table has columns")
