"""Paired significance tests between runs that are scored against the same truth."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from authorprof._utils.formatting import DisplayTable, format_decimal, format_p_value
from authorprof.evaluation.metrics import LabelAccuracy, Rmse
from authorprof.evaluation.results import Evaluation
from authorprof.evaluation.statistics import SIGNIFICANCE_LEVEL, compute_paired_p_value

TEST_DESCRIPTION = (
    "Paired two-sided randomisation test over authors (for one accuracy, McNemar's exact test). "
    f"Significant means p < {SIGNIFICANCE_LEVEL}, with no correction for the number of tests."
)


class Comparison(NamedTuple):
    """One metric of two runs. `difference` is the value of the first minus that of the second."""

    first_run: str
    second_run: str
    lang: str
    metric_name: str
    difference: float
    p_value: float
    decimal_count: int

    @property
    def is_significant(self) -> bool:
        return self.p_value < SIGNIFICANCE_LEVEL

    def to_dict(self) -> dict[str, Any]:
        return {
            "first": self.first_run,
            "second": self.second_run,
            "lang": self.lang,
            "measure": self.metric_name,
            "difference": self.difference,
            "p_value": self.p_value,
            "significant": self.is_significant,
        }


def compare_runs(evaluations: Mapping[str, Evaluation]) -> list[Comparison]:
    """Test each pair of `evaluations`, which are keyed by run name, on each metric they share."""
    comparisons = []
    for (first_run, first), (second_run, second) in combinations(evaluations.items(), 2):
        second_metrics: dict[tuple[str, str], Any] = {
            (row.lang, row.name): row.metric for row in second.rows
        }
        for lang, name, metric, _, decimal_count in first.rows:
            if (other := second_metrics.get((lang, name))) is None:
                continue
            # A metric that combines traits or languages must combine the same ones in both runs.
            is_single_trait = isinstance(metric, LabelAccuracy | Rmse)
            if is_single_trait or _list_traits(first, lang) == _list_traits(second, lang):
                difference = metric.value - other.value
                p_value = compute_paired_p_value(metric.compute_differences(other))
                comparisons.append(
                    Comparison(
                        first_run, second_run, lang, name, difference, p_value, decimal_count
                    )
                )
    return comparisons


def _list_traits(evaluation: Evaluation, lang: str) -> list[tuple[str, str, type]]:
    """Return the language, name and metric type of the traits in `lang`, or in all if it is ""."""
    return [
        (language.name, trait, type(metric))
        for language in evaluation.languages.values()
        if lang in ("", language.name)
        for trait, metric in language.traits.items()
    ]


def build_comparison_table(comparisons: Sequence[Comparison]) -> DisplayTable:
    header = ["first", "second", "lang", "measure", "difference", "p-value", "significant"]
    rows = [
        [
            comparison.first_run,
            comparison.second_run,
            comparison.lang,
            comparison.metric_name,
            format_decimal(comparison.difference, comparison.decimal_count),
            format_p_value(comparison.p_value),
            "yes" if comparison.is_significant else "no",
        ]
        for comparison in comparisons
    ]
    return DisplayTable(header, rows, text_columns=4)


def format_comparisons(comparisons: Sequence[Comparison]) -> str:
    if not comparisons:
        return "The runs share no metric, so they cannot be compared."
    return f"{build_comparison_table(comparisons)}\n\n{TEST_DESCRIPTION}"
