"""Formatting of numbers, lists, tables and untrusted text for the terminal and for HTML."""

import math
import re
from collections.abc import Collection, Sequence
from decimal import ROUND_HALF_UP, Decimal, localcontext
from html import escape
from itertools import islice
from typing import NamedTuple

# Control characters are terminal commands, and bidirectional overrides reorder the rest of a line.
_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def format_decimal(value: float, decimal_count: int = 3) -> str:
    """Round the shortest decimal representation of `value` half up, as PAN's scorers do."""
    with localcontext(rounding=ROUND_HALF_UP):
        return f"{Decimal(repr(float(value))):z.{decimal_count}f}"


def choose_decimal_count(magnitude: float) -> int:
    """Return the number of decimals that shows three significant digits of `magnitude`."""
    return max(0, 2 - math.floor(math.log10(abs(magnitude)))) if magnitude else 3


def format_interval(interval: tuple[float, float], decimal_count: int = 3) -> str:
    """Format a confidence interval, as in `0.712 to 0.784`."""
    return " to ".join(format_decimal(bound, decimal_count) for bound in interval)


def format_p_value(p_value: float) -> str:
    """Format `p_value` with three decimals, or as `<0.001`."""
    return format_decimal(p_value) if p_value >= 0.001 else "<0.001"


def format_count(count: int, noun: str) -> str:
    """Format `count` with the singular or plural of `noun`, as in `1 author` or `2 authors`."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def format_list(names: Collection[str], separator: str = ", ", limit: int = 5) -> str:
    """Join the first `limit` of `names`, followed by the number of omitted names."""
    text = separator.join(islice(names, limit))
    omitted_count = len(names) - limit
    return f"{text}{separator}and {omitted_count} more" if omitted_count > 0 else text


def escape_control_characters(text: str) -> str:
    """Replace each character that a terminal could interpret with its escape sequence."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


class DisplayTable(NamedTuple):
    """Formatted cells for a terminal or an HTML page. The first `text_columns` are left-aligned."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1

    def get_nonempty_columns(self) -> list[tuple[bool, Sequence[str]]]:
        """Return, for each column with a value, whether it is text and its header and cells."""
        columns = enumerate(zip(self.header, *self.rows, strict=True))
        return [(index < self.text_columns, cells) for index, cells in columns if any(cells[1:])]

    def __str__(self) -> str:
        columns = []
        for is_text, cells in self.get_nonempty_columns():
            escaped_cells = list(map(escape_control_characters, cells))
            width, align = max(map(len, escaped_cells)), str.ljust if is_text else str.rjust
            columns.append([align(cell, width) for cell in escaped_cells])
        return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


# Jupyter typesets the text between two dollar signs as a formula, except under these classes.
_NO_MATH_CLASSES = "tex2jax_ignore mathjax_ignore"


def render_html(*blocks: DisplayTable | str) -> str:
    """Return the value of a `_repr_html_` method. A string is a paragraph; all text is escaped.

    Empty strings and tables without rows are left out.
    """
    fragments = (
        render_table(block) if isinstance(block, DisplayTable) else f"<p>{_render_text(block)}</p>"
        for block in blocks
        if (block.rows if isinstance(block, DisplayTable) else block)
    )
    return f'<div class="{_NO_MATH_CLASSES}">\n{"\n".join(fragments)}\n</div>'


def render_table(table: DisplayTable) -> str:
    """Return a `table` element with the non-empty columns of `table`. All text is escaped."""
    columns = [
        [_render_cell("td" if index else "th", cell, is_text) for index, cell in enumerate(cells)]
        for is_text, cells in table.get_nonempty_columns()
    ]
    rows = [f"<tr>{''.join(cells)}</tr>\n" for cells in zip(*columns, strict=True)]
    header, body = "".join(rows[:1]), "".join(rows[1:])
    return f"<table>\n<thead>{header}</thead>\n<tbody>{body}</tbody>\n</table>"


def _render_cell(tag: str, text: str, is_text: bool) -> str:
    if is_text:
        return f'<{tag} class="text" style="text-align: left">{_render_text(text)}</{tag}>'
    return f"<{tag}>{escape(text)}</{tag}>"


def _render_text(text: str) -> str:
    """Escape `text` and keep its right-to-left characters from reordering the surrounding text."""
    return f"<bdi>{escape(text)}</bdi>"
