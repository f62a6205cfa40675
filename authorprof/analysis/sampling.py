"""`sample_authors`: a seeded random sample of authors, as a sheet for labelling."""

import hashlib
import heapq
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, NamedTuple

from authorprof._utils.formatting import format_count
from authorprof.analysis.options import (
    check_positive_integer,
    check_source_has_groups,
    to_group_column,
)
from authorprof.errors import AuthorprofError
from authorprof.io.inputs import open_source
from authorprof.io.source import Source
from authorprof.io.tables import (
    SHEET_ID_COLUMN,
    SHEET_ID_PREFIX,
    FrameTable,
    Inputs,
    Table,
    TableOptions,
    is_frame,
)
from authorprof.io.tables.table import Column
from authorprof.labels import match_trait, to_names
from authorprof.records import AuthorBatch, ReadError, log_read_errors, log_removed_content
from authorprof.text.masks import format_masks
from authorprof.text.normalization import normalize_batch

log = logging.getLogger(__name__)

DEFAULT_TRAITS = ("gender", "age", "variety")

AUTHOR_COLUMN, POSTS_COLUMN, WEIGHT_COLUMN = "author", "posts", "sampling_weight"

_MAX_POSTS, _MAX_CHARACTERS = 10, 3000  # shown for one author


class Sheet(NamedTuple):
    """The columns of a labelling sheet, and the input that was skipped."""

    columns: dict[str, list[Any]]
    errors: list[ReadError]


class _Candidate(NamedTuple):
    priority: bytes
    author_id: str
    group: str | None
    excerpt: str


@dataclass
class _GroupReservoir:
    """The ids of a group's authors, and a min-heap of those with the highest priorities so far."""

    ids: list[str] = field(default_factory=list)
    heap: list[_Candidate] = field(default_factory=list)


def sample_authors(
    source: Inputs,
    n: int,
    *,
    by: str | None = None,
    trait: str | Sequence[str] | None = None,
    seed: int = 0,
    lang: str | None = None,
    **table_options: Any,
) -> Any:
    """Draw a random sample of authors to label, for `shares(labelled=...)`.

    Args:
        source: A PAN directory or .zip, one or more tables of posts, or a pandas or Polars frame.
        n: The number of authors, in each group if `by` is given. Only authors with words are drawn.
        by: A column whose values are groups.
        trait: The traits to label. By default, gender, age and variety.
        seed: The same seed gives the same authors, whatever the order of the rows.
        lang: Selects the authors of this language, and is assumed for those who state none.
        table_options: The options of `authorprof predict` for tables, such as `text_column`.

    Returns:
        A row for each author, in random order, with the id, some posts and an empty column for
        each trait. If `source` is a frame, this is the same kind of frame; otherwise it is a list
        of dictionaries.
    """
    options = TableOptions(**table_options)
    columns = draw_sheet(source, n, options, by=by, trait=trait, seed=seed, lang=lang).columns
    if is_frame(source):
        return FrameTable(source, options).build_frame(list(columns), [columns])
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def draw_sheet(
    inputs: Inputs,
    n: int,
    options: TableOptions,
    *,
    by: str | None,
    trait: str | Sequence[str] | None,
    seed: int,
    lang: str | None,
) -> Sheet:
    """Draw the sample of `sample_authors`, and return it as columns."""
    check_positive_integer("n", n)
    by = to_group_column(by)
    traits = to_names(trait) or [
        name for name in DEFAULT_TRAITS if not match_trait(name, [by or ""])
    ]
    header = [*_list_fixed_columns(by), *traits]
    if repeated_names := [name for name, count in Counter(header).items() if count > 1]:
        raise AuthorprofError(f"the sheet would have two columns named {repeated_names[0]!r}")
    source = open_source(inputs, lang, replace(options, split_by=by), identify_languages=False)
    check_source_has_groups(source, by)
    reservoirs, errors = _fill_reservoirs(source, n, by, seed)

    # The groups are interleaved, so that the first rows of the sheet are a random sample too.
    rankings = (sorted(reservoir.heap, reverse=True) for reservoir in reservoirs)
    drawn: dict[str, _Candidate] = {}
    for same_rank in zip_longest(*rankings):
        for candidate in sorted(filter(None, same_rank)):
            drawn.setdefault(candidate.author_id, candidate)
    ids, rows = list(drawn), drawn.values()
    columns: list[list[Any]] = [ids, [SHEET_ID_PREFIX + author_id for author_id in ids]]
    if by:
        columns += [[row.group for row in rows], _compute_sampling_weights(ids, reservoirs)]
    columns += [[row.excerpt for row in rows], *([None] * len(ids) for _ in traits)]

    author_count = len({author_id for reservoir in reservoirs for author_id in reservoir.ids})
    groups = f" in {format_count(len(reservoirs), 'group')}" if by else ""
    log.info("Drew %d of %s%s", len(ids), format_count(author_count, "author"), groups)
    return Sheet(dict(zip(header, columns, strict=True)), errors)


def is_unlabelled_sheet(table: Table) -> bool:
    """Return whether `table` is a sheet from `draw_sheet` in which nothing has been filled in."""
    names = table.read_column_names()
    by = names[2] if names[3:4] == [WEIGHT_COLUMN] else None
    fixed_names = _list_fixed_columns(by)
    if names[: len(fixed_names)] != fixed_names:
        return False
    blocks = table.iter_blocks(list(map(Column, [AUTHOR_COLUMN, *names[len(fixed_names) :]])))
    return not any(any(cells or ()) for block in blocks for cells in block.columns[1:])


def _list_fixed_columns(by: str | None) -> list[str]:
    return [AUTHOR_COLUMN, SHEET_ID_COLUMN, *([by, WEIGHT_COLUMN] if by else []), POSTS_COLUMN]


def _fill_reservoirs(
    source: Source, n: int, by: str | None, seed: int
) -> tuple[list[_GroupReservoir], list[ReadError]]:
    """Keep the `n` authors of each group with the highest hash of the seed, group and id."""
    reservoirs: dict[str | None, _GroupReservoir] = defaultdict(_GroupReservoir)
    errors: list[ReadError] = []
    removed_counts: Counter[str] = Counter()
    wordless_count = 0
    for item in source.iter_batches():
        batch = item if isinstance(item, AuthorBatch) else item.read()
        normalized = normalize_batch(batch.posts, batch.offsets)
        errors += batch.errors
        removed_counts += normalized.removed_counts
        wordless_count += int((~normalized.has_words).sum())
        for row in normalized.has_words.nonzero()[0].tolist():
            author_id, group = batch.ids[row], batch.extra[by][row] if by else None
            priority = hashlib.sha256(ascii((int(seed), group, author_id)).encode()).digest()
            reservoir = reservoirs[group]
            reservoir.ids.append(author_id)
            is_full = len(reservoir.heap) == n
            if not is_full or priority > reservoir.heap[0].priority:
                push = heapq.heapreplace if is_full else heapq.heappush
                excerpt = _make_excerpt(normalized.texts[row])
                push(reservoir.heap, _Candidate(priority, author_id, group, excerpt))
    log_removed_content(removed_counts)
    log_read_errors(errors)
    if wordless_count:
        log.warning("Left out %s with no words", format_count(wordless_count, "author"))
    if not reservoirs:
        raise AuthorprofError(f"{source.name} has no author with words")
    return list(reservoirs.values()), errors


def _make_excerpt(text: str) -> str:
    """Return evenly spaced posts of a clean text, one per line."""
    posts = text.splitlines()
    posts = posts[:: math.ceil(len(posts) / _MAX_POSTS)]
    limit = _MAX_CHARACTERS // len(posts)
    return format_masks(
        "\n".join(post if len(post) <= limit else f"{post[:limit]}…" for post in posts)
    )


def _compute_sampling_weights(
    ids: Sequence[str], reservoirs: Sequence[_GroupReservoir]
) -> list[float]:
    """Return the inverse of each author's probability of being drawn in any of their groups."""
    miss_probabilities = dict.fromkeys(ids, 1.0)
    for reservoir in reservoirs:
        for author_id in miss_probabilities.keys() & reservoir.ids:
            miss_probabilities[author_id] *= 1 - len(reservoir.heap) / len(reservoir.ids)
    return [round(1 / (1 - probability), 2) for probability in miss_probabilities.values()]
