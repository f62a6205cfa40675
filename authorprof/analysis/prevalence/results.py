"""The result of `shares`, as records, as tables and as JSON."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from authorprof._utils.formatting import (
    DisplayTable,
    escape_control_characters,
    format_count,
    format_decimal,
    format_list,
    render_html,
)
from authorprof.batch import BatchSummary

ADJUSTED_COUNT = "adjusted count"
PREDICTION_POWERED = "prediction-powered"
SAMPLE_PROPORTION = "sample proportion"

_SHARE_KEYS = (
    "lang",
    "trait",
    "group",
    "label",
    "share",
    "low",
    "high",
    "authors",
    "labelled",
    "unfamiliarity",
    "estimator",
    "effective_sample_size",
    "model_worth",
)
_DIFFERENCE_KEYS = ("lang", "trait", "group", "reference", "label", "difference", "low", "high")

_OUT_OF_DOMAIN_BASIS = "unfamiliar text"
_UNFAMILIARITY_THRESHOLD = 0.25
_SMALL_SAMPLE_SIZE = 30


@dataclass(frozen=True)
class Share:
    """One class's prevalence among the authors of a language and group, with its 95% interval."""

    lang: str
    trait: str
    group: str | None
    """None if there are no groups, and for the authors whose group is missing."""
    label: str
    share: float
    low: float
    high: float
    authors: int
    """The number of authors in the language and group who were not left out."""
    labelled: int
    """How many of them have a true label. If none has, the share comes from the model alone."""
    unfamiliarity: float
    """The domain shift: from 0 for text like the model's training text, to 1."""
    estimator: str
    effective_sample_size: float | None = None
    """The size of a simple random sample that is equally precise; None without labels."""
    model_worth: float | None = None
    """The part of `effective_sample_size` that is due to the model."""

    @property
    def basis(self) -> str:
        """What the interval is based on, for display."""
        if self.labelled:
            return f"{self.labelled} labelled"
        return _OUT_OF_DOMAIN_BASIS if self.unfamiliarity > _UNFAMILIARITY_THRESHOLD else "model"


@dataclass(frozen=True)
class Difference:
    """A class's share in `group` minus its share in the group `reference`, with a 95% interval."""

    lang: str
    trait: str
    group: str | None
    reference: str | None
    label: str
    difference: float
    low: float
    high: float


class TraitShares(NamedTuple):
    """The results for one trait in one language."""

    lang: str
    trait: str
    shares: Sequence[Share]
    differences: Sequence[Difference]
    omitted_groups: Sequence[str | None]
    """The groups that have neither labelled authors nor a model for the trait's classes."""
    is_correct: Sequence[bool]
    """For each labelled author, whether the model predicts their class; empty if it cannot."""

    @property
    def title(self) -> str:
        return f"{self.lang}: {self.trait}"


class Shares(list[Share]):
    """A list of `Share`, from which pandas and Polars make a frame.

    It prints as tables, and displays as HTML in a notebook.

    Attributes:
        differences: The differences between the groups.
        sections: The results by language and trait.
        by: The column that the groups come from, if any.
        summary: The authors who were left out, and why.
        model_languages: The languages whose models were used.
        edition: The PAN edition whose heads were used, if any.
    """

    def __init__(
        self,
        sections: Iterable[TraitShares],
        by: str | None,
        summary: BatchSummary,
        model_languages: Sequence[str],
        edition: int | None,
    ) -> None:
        self.sections = list(sections)
        super().__init__(share for section in self.sections for share in section.shares)
        self.differences = [row for section in self.sections for row in section.differences]
        self.by, self.summary = by, summary
        self.model_languages, self.edition = model_languages, edition

    def build_tables(self, section: TraitShares) -> list[DisplayTable]:
        """Return the table of a section's shares, and that of its differences if it has any."""
        header = [
            "label",
            "share",
            "95% interval",
            "authors",
            "estimator",
            "model worth",
            "based on",
        ]
        rows = [
            [
                format_group(row.group) if self.by else "",
                row.label,
                format_percentage(row.share),
                f"{format_percentage(row.low)} to {format_percentage(row.high)}",
                str(row.authors),
                row.estimator,
                "" if row.model_worth is None else f"+{row.model_worth:.0f} labelled",
                row.basis,
            ]
            for row in section.shares
        ]
        tables = [DisplayTable([self.by or "", *header], rows, text_columns=2)]
        if section.differences:
            header = [self.by or "", "minus", "label", "difference in points", "95% interval"]
            rows = list(map(_format_difference, section.differences))
            tables.append(DisplayTable(header, rows, text_columns=3))
        return tables

    def format_notes(self) -> list[str]:
        """Return the limitations of these figures, and what was left out, as sentences."""
        notes = []
        if any(row.basis == _OUT_OF_DOMAIN_BASIS for row in self):
            notes.append(
                "The text is not known to be like the model's training text. A bias of the model "
                "cannot be distinguished from a different share there, so the intervals are wide. "
                "To narrow them, draw about 100 authors with `authorprof sample`, label them, and "
                "pass the table with --labelled."
            )
        labelled_traits = {row.trait for row in self if row.labelled}
        if any(row.labelled < _SMALL_SAMPLE_SIZE for row in self if row.trait in labelled_traits):
            notes.append(
                f"Some shares are based on fewer than {_SMALL_SAMPLE_SIZE} labelled authors. Each "
                "language and group has only its own, and one with none uses the model alone."
            )
        notes += [
            f"There is no share of {section.trait} in {section.lang} for the groups with no "
            f"labelled author: {format_list(list(map(format_group, section.omitted_groups)))}."
            for section in self.sections
            if section.omitted_groups
        ]
        summary = self.summary
        if summary.training_author_count and not all(row.labelled for row in self):
            notes.append(
                f"The model was trained on {format_count(summary.training_author_count, 'author')} "
                "of this input. Its error rate on them is too low, which the intervals allow for."
            )
        left_out_counts = {
            "words": len(summary.without_words),
            "identifiable language": len(summary.without_language),
            "prediction": len(summary.failed),
        }
        notes += [
            f"The shares leave out {format_count(count, 'author')} with no {missing}."
            for missing, count in left_out_counts.items()
            if count
        ]
        return notes

    def to_columns(self) -> dict[str, list[Any]]:
        """Return the table that `authorprof shares -o` writes."""
        return {key: [getattr(row, key) for row in self] for key in self._list_keys()}

    def to_dict(self) -> dict[str, Any]:
        """Return what `authorprof shares --json` prints after its provenance."""
        keys = self._list_keys()
        return {
            "shares": [{key: getattr(row, key) for key in keys} for row in self],
            "differences": [
                {key: getattr(row, key) for key in _DIFFERENCE_KEYS} for row in self.differences
            ],
            "notes": self.format_notes(),
        }

    def _list_keys(self) -> list[str]:
        return [key for key in _SHARE_KEYS if self.by or key != "group"]

    def __str__(self) -> str:
        sections = (
            f"{escape_control_characters(section.title)}\n"
            + "\n\n".join(map(str, self.build_tables(section)))
            for section in self.sections
        )
        return "\n\n".join([*sections, *map(escape_control_characters, self.format_notes())])

    def _repr_html_(self) -> str:
        blocks: list[DisplayTable | str] = []
        for section in self.sections:
            blocks += [section.title, *self.build_tables(section)]
        return render_html(*blocks, *self.format_notes())


def format_group(name: str | None) -> str:
    return "(missing)" if name is None else name


def format_percentage(fraction: float) -> str:
    return f"{format_decimal(100 * fraction, 1)}%"


def _format_difference(row: Difference) -> list[str]:
    difference, low, high = (
        f"{100 * value:+z.1f}" for value in (row.difference, row.low, row.high)
    )
    return [
        format_group(row.group),
        format_group(row.reference),
        row.label,
        difference,
        f"{low} to {high}",
    ]
