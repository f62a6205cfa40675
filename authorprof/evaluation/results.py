"""The result of scoring one run, as text, HTML and JSON."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from authorprof._utils.formatting import (
    DisplayTable,
    choose_decimal_count,
    escape_control_characters,
    format_decimal,
    format_interval,
    render_html,
)
from authorprof.editions import EDITIONS, Edition, PublishedScores
from authorprof.evaluation.metrics import CompositeMetric, LabelAccuracy, Metric, Rmse
from authorprof.evaluation.ranking import (
    LanguageScores,
    compute_final_score,
    list_missing_components,
)
from authorprof.evaluation.statistics import SIGNIFICANCE_LEVEL, compute_paired_p_value

PAN_DECIMAL_COUNT = 4
"""The number of decimals in PAN's leaderboards and in the output of its scorers."""

_DEFAULT_DECIMAL_COUNT = 3


class ScoreRow(NamedTuple):
    """One metric beside its best published value. The `lang` of the final score is empty."""

    lang: str
    name: str
    metric: Metric
    published: float | None
    decimal_count: int

    @property
    def baseline(self) -> float | None:
        return self.metric.baseline if isinstance(self.metric, LabelAccuracy | Rmse) else None


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Metrics by language and trait, and the final score. It prints and displays as tables."""

    languages: Mapping[str, LanguageScores]
    edition: int | None = None
    unscored_languages: Sequence[str] = ()
    """The languages of the truth for which the run has no predictions."""

    @cached_property
    def final(self) -> CompositeMetric:
        """The final score, with its interval."""
        return compute_final_score(list(self.languages.values()), self._edition)

    @property
    def score(self) -> float:
        """The edition's final score, or else the mean over the traits. Higher is better."""
        return self.final.value

    @property
    def missing_components(self) -> list[str]:
        """The languages and traits without which the final score is partial."""
        components = list_missing_components(self.languages, self._edition) if self._edition else []
        return list(dict.fromkeys([*components, *self.unscored_languages]))

    @cached_property
    def rows(self) -> list[ScoreRow]:
        """Every metric in display order. The last is the final score."""
        published = self._edition.published if self._edition else PublishedScores()
        entries = [
            (lang, name, metric, published.best.get(name, {}).get(lang))
            for lang, language in self.languages.items()
            for name, metric in self._iter_metrics(language)
        ]
        # A partial score is not comparable with the winner's.
        winning_score = None if self.missing_components else published.final
        return [
            ScoreRow(lang, name, metric, best, _choose_metric_decimal_count(metric, self.edition))
            for lang, name, metric, best in [
                *entries,
                ("", "final score", self.final, winning_score),
            ]
        ]

    @property
    def score_table(self) -> DisplayTable:
        header = ["lang", "measure", "authors", "value", "95% interval", "baseline", "published"]
        rows = [
            [
                row.lang,
                f"{row.name} (partial)" if self.missing_components and not row.lang else row.name,
                str(row.metric.authors),
                format_decimal(row.metric.value, row.decimal_count),
                format_interval(row.metric.interval, row.decimal_count),
                _format_optional(row.baseline, row.decimal_count),
                _format_optional(row.published, row.decimal_count),
            ]
            for row in self.rows
        ]
        return DisplayTable(header, rows, text_columns=2)

    @property
    def trait_table(self) -> DisplayTable:
        """The metrics that class imbalance does not inflate, and the unanswered authors."""
        rows = []
        for lang, language in self.languages.items():
            for trait, metric in (language.categorical | language.numeric).items():
                if isinstance(metric, Rmse):
                    cells = ["", "", "", _format_optional(metric.pearson_r) or "undefined"]
                else:
                    values = metric.balanced_accuracy, metric.macro_f1, metric.auc, None
                    cells = list(map(_format_optional, values))
                rows.append([lang, trait, *cells, str(metric.unanswered or "")])
        header = ["balanced accuracy", "macro F1", "AUC", "Pearson's r", "unanswered"]
        return DisplayTable(["lang", "trait", *header], rows, text_columns=2)

    @property
    def warnings(self) -> list[str]:
        """A sentence for each trait that is not significantly better than its baseline."""
        return list(filter(None, map(_format_baseline_warning, self.rows)))

    @property
    def notes(self) -> list[str]:
        """The sentences that define the columns of `score_table` and the final score."""
        formula = "mean accuracy over traits and languages"
        if self.final.includes_rmse:
            formula += ", counting a number as 1 - RMSE / standard deviation"
        notes = [
            "Baseline: always predicting the most frequent true label, or the true mean.",
            f"Final score: {self._edition.formula if self._edition else formula}.",
        ]
        if self.missing_components:
            notes.append(f"It is partial: it lacks {', '.join(self.missing_components)}.")
        if self._edition and any(row.published is not None for row in self.rows):
            notes.append(
                f"Published: the best of any team on the official test set of PAN {self.edition}"
                f"{self._edition.published.remark}. Scores on other data are not comparable."
            )
        return notes

    def format_confusions(self) -> str:
        """Return a confusion matrix per language and trait, with a row per true label."""
        return "\n\n".join(
            str(_build_confusion_table(f"{lang} {trait}", metric))
            for lang, language in self.languages.items()
            for trait, metric in language.categorical.items()
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `authorprof evaluate --json` prints, without its provenance."""
        *language_rows, final_row = self.rows
        published: dict[str, dict[str, float]] = {}
        for row in language_rows:
            if row.published is not None:
                published.setdefault(row.lang, {})[row.name] = row.published
        return {
            "edition": self.edition,
            "score": self.score,
            "interval": list(self.final.interval),
            "partial": bool(self.missing_components),
            "lacks": self.missing_components,
            "languages": {lang: self._serialize_language(lang) for lang in self.languages},
            "published_on_official_test_set": {
                "score": final_row.published,
                "languages": published,
            },
        }

    def __repr__(self) -> str:
        paragraphs = (
            "\n".join(map(escape_control_characters, lines))
            for lines in (self.warnings, self.notes)
        )
        return "\n\n".join(filter(None, [*map(str, self._tables), *paragraphs]))

    def _repr_html_(self) -> str:
        return render_html(*self._tables, *self.warnings, " ".join(self.notes))

    @property
    def _tables(self) -> list[DisplayTable]:
        return [self.score_table, self.trait_table, build_group_table(self.languages.values())]

    @property
    def _edition(self) -> Edition | None:
        return EDITIONS[self.edition] if self.edition else None

    def _iter_metrics(self, language: LanguageScores) -> Iterator[tuple[str, Metric]]:
        yield from language.categorical.items()
        if language.joint:
            yield "joint", language.joint
        yield from ((f"{trait} RMSE", error) for trait, error in language.numeric.items())
        if language.mean_rmse:
            yield "mean RMSE", language.mean_rmse
            if self._edition:
                yield "global score", compute_final_score([language], self._edition)

    def _serialize_language(self, lang: str) -> dict[str, Any]:
        language = self.languages[lang]
        return {
            "authors": language.authors,
            "traits": {trait: metric.to_dict() for trait, metric in language.traits.items()},
            "joint": language.joint and language.joint.to_dict(),
            "mean_rmse": language.mean_rmse and language.mean_rmse.to_dict(),
            "score": compute_final_score([language], self._edition).to_dict(),
            "group_errors": [group_error.to_dict() for group_error in language.group_errors],
        }


def build_group_table(
    languages: Iterable[LanguageScores], *, numeric_only: bool = False
) -> DisplayTable:
    """Return each trait's error within the groups of the columns that `by` names."""
    rows = []
    for language in languages:
        traits = language.numeric if numeric_only else language.traits
        for trait, within, group, label, error in (
            language.group_errors if language.groupings else ()
        ):
            if trait in traits and within in language.groupings and label is None:
                decimal_count = _choose_metric_decimal_count(language.traits[trait])
                value = format_decimal(error.value, decimal_count)
                values = ("", value) if isinstance(error, Rmse) else (value, "")
                interval = format_interval(error.interval, decimal_count)
                rows.append(
                    [language.name, trait, within, group, str(error.authors), *values, interval]
                )
    header = ["lang", "trait", "by", "group", "authors", "error rate", "RMSE", "95% interval"]
    return DisplayTable(header, rows, text_columns=4)


def _build_confusion_table(title: str, metric: LabelAccuracy) -> DisplayTable:
    predicted_labels = [label or "(none)" for label in metric.predicted_counts]
    rows = [[label, *map(str, counts.values())] for label, counts in metric.confusion.items()]
    return DisplayTable([f"{title}: true \\ predicted", *predicted_labels], rows)


def _choose_metric_decimal_count(metric: Metric, edition: int | None = None) -> int:
    """Return the decimals for three significant digits, or those of PAN's leaderboards."""
    decimal_count = _DEFAULT_DECIMAL_COUNT
    if isinstance(metric, Rmse):
        decimal_count = choose_decimal_count(max(metric.value, metric.baseline))
    return PAN_DECIMAL_COUNT if edition and decimal_count >= 3 else decimal_count


def _format_baseline_warning(row: ScoreRow) -> str | None:
    metric = row.metric
    if isinstance(metric, LabelAccuracy):
        trait, metric_name, constant = row.name, "accuracy", repr(metric.majority_label)
        differences = metric.compute_differences(metric.baseline_metric)
    elif isinstance(metric, Rmse):
        trait, metric_name, constant = row.name.removesuffix(" RMSE"), "RMSE", "the mean"
        differences = metric.compute_differences(metric.baseline_metric)
    else:
        return None
    if not metric.beats_baseline:
        verdict = "does not beat its baseline"
    elif (p_value := compute_paired_p_value(differences)) >= SIGNIFICANCE_LEVEL:
        verdict = f"is not clearly better than its baseline (p = {p_value:.2f})"
    else:
        return None
    value, baseline = (
        format_decimal(x, row.decimal_count) for x in (metric.value, metric.baseline)
    )
    return (
        f"{row.lang} {trait} {verdict}: {metric_name} {value}, "
        f"against {baseline} for always predicting {constant}."
    )


def _format_optional(value: float | None, decimal_count: int = _DEFAULT_DECIMAL_COUNT) -> str:
    return "" if value is None else format_decimal(value, decimal_count)
