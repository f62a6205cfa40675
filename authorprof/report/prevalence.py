"""The plot and the page of `authorprof shares`."""

import math
import platform
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from authorprof import __version__
from authorprof._utils.formatting import format_count
from authorprof.analysis.prevalence.results import (
    ADJUSTED_COUNT,
    PREDICTION_POWERED,
    SAMPLE_PROPORTION,
    Share,
    Shares,
    TraitShares,
    format_group,
    format_percentage,
)
from authorprof.evaluation.statistics import compute_wilson_interval
from authorprof.report.pages import write_page
from authorprof.report.plots import COLORS, TextFormatter, render_plot, write_plot
from authorprof.report.provenance import Provenance

if TYPE_CHECKING:
    from matplotlib.figure import Figure, SubFigure

_PANELS_PER_ROW = 3
_MAX_PLOTTED_GROUPS, _MAX_PLOTTED_CLASSES = 40, 12
_ESTIMATOR_DESCRIPTIONS = {
    ADJUSTED_COUNT: "the probabilistic adjusted count, stratified by text length, with normal "
    "intervals that allow for domain shift",
    PREDICTION_POWERED: "prediction-powered inference from a labelled random sample, with a fitted "
    "coefficient and Wilson intervals at the effective sample size",
    SAMPLE_PROPORTION: "the sample proportion in a labelled random sample, with Wilson intervals",
}


def write_shares_plot(path: Path, shares: Shares) -> None:
    """Write one figure with the shares of every language and trait."""
    write_plot(path, partial(_draw_sections, shares.sections, shares.by, has_titles=True))


def write_shares_page(path: Path, shares: Shares, *, title: str, provenance: Provenance) -> None:
    """Write a plot and tables for each language and trait. `title` names the population."""
    sections = [
        {
            "title": section.title,
            "plot": render_plot(partial(_draw_sections, [section], shares.by, has_titles=False)),
            "is_truncated": len(_select_plotted_rows(section, shares.by)) < len(section.shares),
            "tables": shares.build_tables(section),
            "accuracy": _format_accuracy(section.is_correct),
        }
        for section in shares.sections
    ]
    methods, notes = _format_methods(shares, provenance), shares.format_notes()
    write_page(
        path,
        "shares.html",
        provenance,
        population=title,
        sections=sections,
        methods=methods,
        notes=notes,
    )


def _format_accuracy(is_correct: Sequence[bool]) -> str | None:
    if not is_correct:
        return None
    accuracy = fmean(is_correct)
    low, high = map(format_percentage, compute_wilson_interval(accuracy, len(is_correct)))
    return (
        f"The model's accuracy on the {format_count(len(is_correct), 'labelled author')} is "
        f"{format_percentage(accuracy)} (95% interval: {low} to {high})."
    )


def _format_methods(shares: Shares, provenance: Provenance) -> str:
    """Return a paragraph for the methods section of a paper."""
    model = provenance.model or "none"
    sentences = [
        f"Shares and their 95% intervals were estimated with authorprof {__version__} (Python "
        f"{platform.python_version()}, NumPy {np.__version__}; model: {model})."
    ]
    for section in shares.sections:
        rows = {row.group: row for row in section.shares}.values()
        authors = format_count(sum(row.authors for row in rows), "author")
        groups = f" in {format_count(len(rows), 'group')} by {shares.by}" if shares.by else ""
        estimators = (
            _ESTIMATOR_DESCRIPTIONS[name] for name in dict.fromkeys(row.estimator for row in rows)
        )
        sentences.append(
            f"For {section.trait} in {section.lang} there were {authors}{groups}, of whom "
            f"{sum(row.labelled for row in rows)} had a true label. The estimator was "
            f"{'; in other groups it was '.join(estimators)}."
        )
    if shares.differences:
        sentences.append(
            "An author counted once in each group that they posted in. The intervals of "
            "differences follow Newcombe's method, with no correction for multiple comparisons."
        )
    return " ".join(sentences)


def _select_plotted_rows(section: TraitShares, by: str | None) -> list[Share]:
    """Return the rows of the largest groups and classes, as many as a plot can show."""
    group_sizes = Counter({row.group: row.authors for row in section.shares})
    class_sizes: Counter[str] = Counter()
    for row in section.shares:
        class_sizes[row.label] += round(row.share * row.authors)
    groups = dict(group_sizes.most_common(_MAX_PLOTTED_GROUPS))
    labels = dict(class_sizes.most_common(_MAX_PLOTTED_CLASSES if by else _MAX_PLOTTED_GROUPS))
    return [row for row in section.shares if row.group in groups and row.label in labels]


def _draw_sections(
    sections: Sequence[TraitShares],
    by: str | None,
    figure: Figure,
    format_text: TextFormatter,
    *,
    has_titles: bool,
) -> None:
    section_rows = [_select_plotted_rows(section, by) for section in sections]
    heights = [0.3 * has_titles + _compute_height(rows, by) for rows in section_rows]
    figure.set_size_inches(8.6, sum(heights))
    grid = figure.add_gridspec(len(sections), height_ratios=heights)
    for index, (section, rows) in enumerate(zip(sections, section_rows, strict=True)):
        subfigure = figure.add_subfigure(grid[index])
        if has_titles:
            subfigure.suptitle(format_text(section.title), fontweight="bold")
        _draw_panels(subfigure, rows, by, format_text)


def _compute_height(rows: Sequence[Share], by: str | None) -> float:
    """Return the height, in inches, that `_draw_panels` needs."""
    class_count, group_count = len({row.label for row in rows}), len({row.group for row in rows})
    panel_count, line_count = (class_count, group_count) if by else (1, class_count)
    return 0.4 + math.ceil(panel_count / _PANELS_PER_ROW) * (0.6 + 0.27 * line_count)


def _draw_panels(
    figure: SubFigure, rows: Sequence[Share], by: str | None, format_text: TextFormatter
) -> None:
    """With groups, draw a panel per class and a line per group; otherwise a line per class."""
    panels: dict[str, dict[str | None, Share]] = {}
    line_names: dict[str | None, str] = {}
    for row in rows:
        panel, line = (row.label, row.group) if by else ("", row.label)
        panels.setdefault(panel, {})[line] = row
        line_names[line] = format_text(format_group(line)) + (f" ({row.authors})" if by else "")
    column_count = min(len(panels), _PANELS_PER_ROW)
    for index, (label, lines) in enumerate(panels.items()):
        axes = figure.add_subplot(math.ceil(len(panels) / column_count), column_count, index + 1)
        positions = list(map(list(line_names).index, lines))
        shares, lows, highs = np.array([(row.share, row.low, row.high) for row in lines.values()]).T
        axes.hlines(positions, lows, highs, color=COLORS[0], linewidth=2, alpha=0.6)
        axes.plot(shares, positions, "o", markersize=6, clip_on=False)
        axes.set(title=format_text(label), xlim=(0, 1), ylim=(len(line_names) - 0.5, -0.5))
        axes.set_xticks([0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])
        axes.set_yticks(range(len(line_names)), list(line_names.values()))
        is_first_column = index % column_count == 0
        axes.tick_params(labelleft=is_first_column)
        if by and is_first_column:
            axes.set_ylabel(f"{format_text(by)} (authors)")
    figure.supxlabel("share of the authors, with its 95% interval", fontsize=10)
