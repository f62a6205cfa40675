"""The plot and the page of `authorprof keywords`."""

import math
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from authorprof import __version__
from authorprof.analysis.keywords import Keyword, Keywords
from authorprof.analysis.term_statistics import (
    FALSE_DISCOVERY_RATE,
    MIN_AUTHORS_PER_TERM,
    MIN_PMI_PER_WORD,
)
from authorprof.report.pages import write_page
from authorprof.report.plots import COLORS, GREY, TextFormatter, render_plot, write_plot
from authorprof.report.provenance import Provenance

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_TERMS_PER_TABLE = 50
_NAMED_TERMS_PER_PANEL = 15
_MAX_PANELS = 12


def write_keywords_plot(path: Path, keywords: Keywords) -> None:
    """Write a plot of effect against frequency, with a panel for each label."""
    write_plot(path, partial(_draw_panels, keywords))


def write_keywords_page(
    path: Path, keywords: Keywords, *, title: str, provenance: Provenance
) -> None:
    """Write the plot, a table for each label, and a methods paragraph. `title` names the corpus."""
    analysis = keywords.analysis
    methods = (
        f"Differential language analysis was run with authorprof {__version__} (NLTK "
        f"{version('nltk')}, SciPy {version('scipy')}) on {analysis.author_count} authors. The "
        f"{analysis.term_count} terms were the tokens that at least {MIN_AUTHORS_PER_TERM} people "
        "used, and such phrases of two or three words with a pointwise mutual information of at "
        f"least {MIN_PMI_PER_WORD} bits per added word. The effect is the partial correlation of "
        f"log(1 + count) with {analysis.trait} (class membership, or the rank of a number), given "
        f"{analysis.format_covariates()}. P-values come from a Pearson type "
        "III approximation, with the Benjamini-Hochberg correction at a false discovery rate of "
        f"{FALSE_DISCOVERY_RATE:.0%}."
    )
    write_page(
        path,
        "keywords.html",
        provenance,
        corpus=title,
        trait=analysis.trait,
        plot=render_plot(partial(_draw_panels, keywords)) if keywords else None,
        tables=keywords.build_tables(_TERMS_PER_TABLE),
        notes=keywords.format_notes(),
        methods=methods,
    )


def _draw_panels(keywords: Keywords, figure: Figure, format_text: TextFormatter) -> None:
    """Draw a panel for each of the labels with the most significant terms."""
    groups = {label: rows for label, rows in keywords.group_by_label().items() if rows}
    plotted_labels = sorted(groups, key=lambda label: -len(groups[label]))[:_MAX_PANELS]
    panels = {label: rows for label, rows in groups.items() if label in plotted_labels}
    trait = format_text(keywords.analysis.trait)
    if not panels:
        figure.set_size_inches(8.6, 1)
        figure.text(0.5, 0.5, f"No term is significantly associated with {trait}.", ha="center")
        return
    column_count = min(len(panels), 2)
    row_count = math.ceil(len(panels) / column_count)
    figure.set_size_inches(8.6, 0.3 + 3.6 * row_count)
    effects = [abs(keyword.effect) for keyword in keywords]
    effect_limits = 0.85 * min(effects), 1.05 * max(effects)
    for index, (label, rows) in enumerate(panels.items()):
        axes = figure.add_subplot(row_count, column_count, index + 1)
        axes.set(title=f"{trait} = {format_text(label)}", ylim=effect_limits)
        _draw_terms(axes, rows, COLORS[index % len(COLORS)], format_text)
    figure.supxlabel("frequency (occurrences per 1000 tokens)", fontsize=10)
    figure.supylabel("size of the effect (partial correlation)", fontsize=10)


def _draw_terms(
    axes: Axes, keywords: Sequence[Keyword], color: str, format_text: TextFormatter
) -> None:
    """Draw every term as a point, and name the first ones in a column, where none can overlap."""
    frequencies = [keyword.frequency for keyword in keywords]
    effects = [abs(keyword.effect) for keyword in keywords]
    named = keywords[:_NAMED_TERMS_PER_PANEL]
    is_dense = len(keywords) > 1000  # as pixels, so many points take less space than as shapes
    axes.scatter(frequencies, effects, 16, color, alpha=0.25, lw=0, rasterized=is_dense)
    axes.scatter(frequencies[: len(named)], effects[: len(named)], 16, color, lw=0)
    axes.set(xscale="log", xlim=(min(frequencies) / 4, max(frequencies) * 4))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    for rank, keyword in enumerate(named):
        axes.annotate(
            format_text(keyword.term),
            (frequencies[rank], effects[rank]),
            (1.04, 1 - (rank + 0.5) / _NAMED_TERMS_PER_PANEL),
            textcoords="axes fraction",
            va="center",
            arrowprops={"arrowstyle": "-", "color": GREY, "lw": 0.5, "relpos": (0, 0.5)},
        )
