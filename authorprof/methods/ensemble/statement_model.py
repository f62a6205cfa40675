"""The effect on a head's logits of an author's statements, such as "my wife" or "I am 72"."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from authorprof._utils.arrays import BoolArray, FloatArray, IntArray, compute_row_indices
from authorprof.text.sparse import CsrMatrix

_MAX_SHORT_TEXT_LOG_ODDS = 2.9
"""A probability of .948: the limit for a short text with a statement but no self-report."""
_SHORT_TEXT_TOKENS = 200


class _Adjustment(NamedTuple):
    """The final logits are `scales[:, None] * additive_logits + report_offsets`."""

    additive_logits: FloatArray
    scales: FloatArray
    report_offsets: FloatArray


@dataclass(frozen=True)
class StatementModel:
    """Adjusts the logits that the experts compute from the rest of the text, in three steps.

    1. Each statement adds its fitted weight to the logit of its label.
    2. A statement such as "my wife" is indirect evidence, and the experts count its words too.
       The margin of a text that contains a statement is therefore limited, by a bound that grows
       with the text length.
    3. A self-report is a statement that names the author's own label. If all of an author's
       self-reports agree, that label gets at least `report_log_odds`, whatever else the text says.

    Attributes:
        label_indices: (n_statements,) the class that each statement indicates.
        weights: (n_statements,) log-odds. They are 0 for the statements of other traits.
        report_token_limits: (n_statements,) the length of the longest text in which the statement
            counts as a self-report: 0 for indirect evidence, and infinity for no limit.
        label_logits: (n_classes, n_classes) the logits that a statement of weight 1 adds, by its
            class. For ordered classes, they fall with the distance from that class.
        report_log_odds: The log-odds that a self-report is correct.
        length_exponent: Beyond `_SHORT_TEXT_TOKENS`, the weights fall with this power of the text
            length, since a long text mentions much by chance.
    """

    label_indices: IntArray
    weights: FloatArray
    report_token_limits: FloatArray
    label_logits: FloatArray
    report_log_odds: float
    length_exponent: float

    def adjust_logits(
        self, logits: FloatArray, statements: CsrMatrix, token_counts: IntArray
    ) -> FloatArray:
        """Return the adjusted (n_texts, n_classes) `logits`, given the texts' `statements`."""
        adjusted_logits = np.copy(logits)
        if len(rows := np.flatnonzero(statements.row_lengths)):  # most texts have no statement
            additive_logits, scales, report_offsets = self._compute_adjustment(
                logits[rows], statements.take_rows(rows), token_counts[rows]
            )
            adjusted_logits[rows] = scales[:, None] * additive_logits + report_offsets
        return adjusted_logits

    def decompose_contrast(
        self, logits: FloatArray, statements: CsrMatrix, token_counts: IntArray, signs: FloatArray
    ) -> tuple[float, FloatArray]:
        """Decompose `adjust_logits(...) @ signs` for one text.

        Returns:
            The factor on `logits @ signs`, and the contribution of each entry of `statements`.
        """
        _, (scale,), (report_offset,) = self._compute_adjustment(logits, statements, token_counts)
        is_report = self._find_reports(statements, token_counts)
        contributions = scale * self.compute_entry_logits(statements, token_counts) @ signs
        return scale, contributions + is_report * (report_offset @ signs) / max(is_report.sum(), 1)

    def find_reported_labels(self, statements: CsrMatrix, token_counts: IntArray) -> BoolArray:
        """Return an (n_texts, n_classes) mask of the label on which a text's self-reports agree."""
        is_report = self._find_reports(statements, token_counts)
        rows = compute_row_indices(statements.indptr)[is_report]
        is_reported = np.zeros((len(token_counts), len(self.label_logits)), bool)
        is_reported[rows, self.label_indices[statements.indices[is_report]]] = True
        is_reported[is_reported.sum(axis=1) > 1] = False
        return is_reported

    def _compute_adjustment(
        self, logits: FloatArray, statements: CsrMatrix, token_counts: IntArray
    ) -> _Adjustment:
        rows = compute_row_indices(statements.indptr)
        additive_logits = logits.copy()
        np.add.at(additive_logits, rows, self.compute_entry_logits(statements, token_counts))

        scales = np.ones(len(logits))
        affected = np.unique(rows[self.weights[statements.indices] != 0])
        margins = np.diff(np.sort(additive_logits[affected], axis=1)[:, -2:], axis=1)[:, 0]
        length_ratios = _compute_length_ratios(token_counts[affected])
        max_margins = _MAX_SHORT_TEXT_LOG_ODDS * np.sqrt(length_ratios)
        scales[affected] = max_margins / np.maximum(margins, max_margins)

        is_reported = self.find_reported_labels(statements, token_counts)
        reporting = np.flatnonzero(is_reported.any(axis=1))
        scaled_logits = scales[reporting, None] * additive_logits[reporting]
        other_logits = np.where(is_reported[reporting], -np.inf, scaled_logits)
        log_odds = scaled_logits[is_reported[reporting]] - np.logaddexp.reduce(other_logits, axis=1)
        report_offsets = np.zeros_like(additive_logits)
        report_offsets[is_reported] = np.maximum(self.report_log_odds - log_odds, 0)
        return _Adjustment(additive_logits, scales, report_offsets)

    def compute_entry_logits(self, statements: CsrMatrix, token_counts: IntArray) -> FloatArray:
        """Return the (n_entries, n_classes) logits that each stored entry adds to its row.

        The statements of other traits do not count in the norm of a row.
        """
        weights = self.weights[statements.indices]
        norms = np.sqrt(statements.sum_rows(statements.data**2 * (weights != 0)))
        length_factors = _compute_length_ratios(token_counts) ** self.length_exponent
        values = statements.divide_rows(np.maximum(norms, 1e-9) * length_factors).data * weights
        logits: FloatArray = (
            values[:, None] * self.label_logits[self.label_indices[statements.indices]]
        )
        return logits

    def _find_reports(self, statements: CsrMatrix, token_counts: IntArray) -> BoolArray:
        """Return an (n_entries,) mask of the entries of `statements` that are self-reports."""
        entry_token_counts = token_counts.repeat(statements.row_lengths)
        return entry_token_counts <= self.report_token_limits[statements.indices]


def _compute_length_ratios(token_counts: IntArray) -> FloatArray:
    """Return each of `token_counts` as a multiple of `_SHORT_TEXT_TOKENS`, and at least 1."""
    ratios: FloatArray = np.maximum(token_counts / _SHORT_TEXT_TOKENS, 1)
    return ratios
