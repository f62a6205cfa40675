"""Held-out predictions, and the result that `cross_validate` returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

from authorprof._utils.formatting import DisplayTable, format_decimal, format_interval, render_html
from authorprof.editions import EDITIONS
from authorprof.evaluation import Evaluation
from authorprof.evaluation.scoring import score_profiles
from authorprof.io.tables import TableOutput, open_prediction_output, tabulate_predictions
from authorprof.records import Author, BatchPredictions, Profile, ReadError
from authorprof.storage.store import StrPath


@dataclass(frozen=True)
class Fold:
    """The predictions for the authors of one fold, left-out corpus or test corpus."""

    name: str
    batches: Sequence[tuple[Sequence[Author], BatchPredictions]] = field(repr=False)
    """The authors of each language, with their predictions."""

    @cached_property
    def predictions(self) -> list[tuple[Author, Profile]]:
        return [
            pair
            for authors, batch in self.batches
            for pair in zip(authors, batch.to_profiles(), strict=True)
        ]


def evaluate_folds(folds: Iterable[Fold], edition: int | None) -> Evaluation:
    """Score the pooled predictions of `folds`."""
    authors, profiles = zip(*(pair for fold in folds for pair in fold.predictions), strict=True)
    return score_profiles(authors, profiles, EDITIONS[edition] if edition else None, by=())


class GridPoint(NamedTuple):
    """The values of the searched settings, and their evaluation on the folds."""

    settings: Mapping[str, Any]
    evaluation: Evaluation


@dataclass(frozen=True, repr=False)
class CrossValidationResult:
    """The held-out predictions of `cross_validate` and their scores. It prints as a report.

    Args:
        title: A description of the method and the splits.
        method: The name of the method.
        settings: All settings of the method, with the best values of a search.
        grid: Each point of a search, from the best to the worst.
        folds: The predictions of each fold or left-out corpus, or those of the test corpus.
        is_test: Whether a test corpus was scored.
        edition: The PAN edition whose final score is used, if any.
        errors: The input that could not be read and was skipped.
    """

    title: str
    method: str
    settings: Mapping[str, Any]
    grid: Sequence[GridPoint]
    folds: Sequence[Fold]
    is_test: bool
    edition: int | None
    errors: Sequence[ReadError]

    @cached_property
    def evaluation(self) -> Evaluation:
        """The evaluation of all held-out predictions together."""
        return evaluate_folds(self.folds, self.edition)

    @property
    def score(self) -> float:
        return self.evaluation.score

    @property
    def fold_names(self) -> list[str]:
        """The number of each fold, or the name of each left-out corpus. Empty for a test."""
        return [] if self.is_test else [fold.name for fold in self.folds]

    @cached_property
    def fold_scores(self) -> list[float]:
        """The score for each of `fold_names`."""
        folds = () if self.is_test else self.folds
        return [evaluate_folds([fold], self.edition).score for fold in folds]

    @property
    def predictions(self) -> list[tuple[Author, Profile]]:
        """Each held-out author with their profile, sorted by language and id."""
        pairs = (pair for fold in self.folds for pair in fold.predictions)
        return sorted(pairs, key=lambda pair: (pair[0].lang, pair[0].id))

    def save_predictions(self, output: StrPath | TableOutput) -> None:
        """Write `predictions` to the table `output`, in the format of `authorprof predict`."""
        table = output if isinstance(output, TableOutput) else open_prediction_output(output)
        batches = [batch for fold in self.folds for _, batch in fold.batches]
        blocks = list(map(tabulate_predictions, sorted(batches, key=lambda each: each.lang or "")))
        rows = [
            dict(zip(block, cells, strict=True))
            for block in blocks
            for cells in zip(*(column.tolist() for column in block.values()), strict=True)
        ]
        rows.sort(key=lambda row: (row["lang"], row["author"]))
        header = dict.fromkeys(name for block in blocks for name in block)
        table.write({name: [row.get(name) for row in rows] for name in header})

    def to_dict(self) -> dict[str, Any]:
        """Return the results as `crossval --json` prints them."""
        grid = [
            {"settings": dict(point.settings), **point.evaluation.final.to_dict()}
            for point in self.grid
        ]
        return {
            "method": self.method,
            "folds": self.fold_scores,
            "fold_names": self.fold_names,
            "grid": grid,
            **self.evaluation.to_dict(),
        }

    def __repr__(self) -> str:
        return f"<CrossValidationResult {self.title}: {format_decimal(self.score)}>"

    def __str__(self) -> str:
        sections = [*self._describe_search(), self.title, self.evaluation, *self._describe_folds()]
        sections.append(self.evaluation.format_confusions())
        return "\n\n".join(filter(None, map(str, sections)))

    def _repr_html_(self) -> str:
        heading = render_html(*self._describe_search(), self.title)
        return heading + self.evaluation._repr_html_() + render_html(*self._describe_folds())

    def _describe_search(self) -> list[DisplayTable | str]:
        if not self.grid:
            return []
        rows = [
            [
                *map(str, settings.values()),
                format_decimal(evaluation.score),
                format_interval(evaluation.final.interval),
            ]
            for settings, evaluation in self.grid
        ]
        note = (
            "The first row is tested below."
            if self.is_test
            else "The best of several scores is biased upwards.\n"
            "Below, each fold is predicted with the settings that did best on the other folds."
        )
        return [DisplayTable([*self.grid[0].settings, "score", "95% interval"], rows, 0), note]

    def _describe_folds(self) -> list[DisplayTable | str]:
        if self.is_test:
            return []
        rows = [
            [fold.name, str(len(fold.predictions)), format_decimal(score)]
            for fold, score in zip(self.folds, self.fold_scores, strict=True)
        ]
        rows.append(["mean", "", format_decimal(fmean(self.fold_scores))])
        return [DisplayTable(["held out", "authors", "score"], rows)]
