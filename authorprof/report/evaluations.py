"""The page of one or more evaluations, and its plots. Each plot is returned as a data URI."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from authorprof._utils.formatting import escape_control_characters
from authorprof.evaluation.comparison import TEST_DESCRIPTION, Comparison, build_comparison_table
from authorprof.evaluation.metrics import Rmse
from authorprof.evaluation.results import Evaluation, ScoreRow, build_group_table
from authorprof.evaluation.statistics import CalibrationBin, compute_wilson_interval
from authorprof.report.pages import write_page
from authorprof.report.plots import COLORS, GREY, INK, create_figure, to_data_uri
from authorprof.report.provenance import Provenance

_MAX_MATRIX_LABEL_COUNT = 50
_MAX_VECTOR_POINT_COUNT = 1000  # more points take less space as a raster image


def write_evaluation_page(
    path: Path,
    evaluations: Mapping[str, Evaluation],
    comparisons: Sequence[Comparison] = (),
    *,
    title: str,
    provenance: Provenance,
) -> None:
    """Write the scores, confusion matrices, errors by group and plots of each run.

    `evaluations` is keyed by run name, and `title` names the data set.
    """
    write_page(
        path,
        "evaluation.html",
        provenance,
        data_set=title,
        evaluations=evaluations,
        score_plot=_plot_scores(evaluations),
        comparison_table=build_comparison_table(comparisons),
        test_description=TEST_DESCRIPTION,
        max_label_count=_MAX_MATRIX_LABEL_COUNT,
        plot_calibration=_plot_calibration,
        plot_predictions=_plot_predictions,
        build_group_table=build_group_table,
    )


def _plot_scores(evaluations: Mapping[str, Evaluation]) -> str:
    """Plot each run's metrics with their intervals, a line per metric, beside reference values."""
    # An RMSE is in the unit of its trait, so it cannot share an axis with accuracies.
    rows_by_run = [
        [row for row in evaluation.rows if not row.name.endswith(" RMSE")]
        for evaluation in evaluations.values()
    ]
    all_rows = sorted((row for rows in rows_by_run for row in rows), key=lambda row: not row.lang)
    y_by_name = {name: y for y, name in enumerate(dict.fromkeys(map(_format_row_name, all_rows)))}
    run_count = len(evaluations)
    height = 1.0 + len(y_by_name) * (0.2 + 0.1 * run_count) + 0.1 * run_count
    with create_figure(8.6, height) as figure:
        axes = figure.add_subplot()
        handles, legend = [], [escape_control_characters(name)[-45:] for name in evaluations]
        for index, rows in enumerate(rows_by_run):
            y_offset = 0.7 * ((index + 0.5) / run_count - 0.5)
            y_values = [y_by_name[_format_row_name(row)] + y_offset for row in rows]
            handles += axes.plot([row.metric.value for row in rows], y_values, "o", markersize=5)
            lows, highs = zip(*(row.metric.interval for row in rows), strict=True)
            axes.hlines(y_values, lows, highs, color=handles[-1].get_color())
        for field, marker, size, description in (
            ("published", "D", 6, "best published, on the official test set"),
            ("baseline", "|", 13, "baseline: the most frequent label"),
        ):
            values = {y_by_name[_format_row_name(row)]: getattr(row, field) for row in all_rows}
            if x_by_y := {y: x for y, x in values.items() if x is not None}:
                points = [*x_by_y.values()], [*x_by_y]
                handles += axes.plot(*points, marker, color=INK, fillstyle="none", markersize=size)
                legend.append(description)
        axes.set_yticks(range(len(y_by_name)), list(y_by_name))
        axes.set_ylim(len(y_by_name) - 0.5, -0.5)
        figure.legend(handles, legend, loc="outside upper center", ncols=2)
        return to_data_uri(figure)


def _format_row_name(row: ScoreRow) -> str:
    return escape_control_characters(f"{row.lang} {row.name}".strip())


def _plot_calibration(bins: Sequence[CalibrationBin]) -> str:
    """Plot accuracy against confidence. A calibrated system lies on the diagonal."""
    confidences, accuracies, author_counts = zip(*bins, strict=True)
    intervals = map(compute_wilson_interval, accuracies, author_counts, strict=True)
    lows, highs = zip(*intervals, strict=True)
    limits = max(0.0, min(*lows, *confidences) - 0.03), 1.02
    with create_figure(3.5, 3.2) as figure:
        axes = figure.add_subplot()
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
        axes.vlines(confidences, lows, highs, color=COLORS[0], alpha=0.35)
        axes.plot(confidences, accuracies, "o-", markersize=4)
        axes.set(xlabel="confidence", ylabel="accuracy", xlim=limits, ylim=limits)
        return to_data_uri(figure)


def _plot_predictions(metric: Rmse) -> str:
    """Plot predicted against true numbers, on one scale."""
    is_usable = np.isfinite(metric.truth + metric.predicted)
    truth, predicted = metric.truth[is_usable], metric.predicted[is_usable]
    is_dense = len(truth) > _MAX_VECTOR_POINT_COUNT
    with create_figure(3.5, 3.3) as figure:
        axes = figure.add_subplot()
        axes.scatter(
            truth, predicted, 14, alpha=0.2 if is_dense else 0.5, lw=0, rasterized=is_dense
        )
        axis_limits = [*axes.get_xlim(), *axes.get_ylim()]
        limits = min(axis_limits), max(axis_limits)
        axes.plot(limits, limits, "--", color=GREY, linewidth=1)
        axes.set(xlabel="true", ylabel="predicted", xlim=limits, ylim=limits)
        return to_data_uri(figure)
