"""Converts ensemble heads to and from the named arrays of a head group.

The outputs of a group's heads are concatenated. Below, N is the index of a head.

| Name | Shape | Content |
|---|---|---|
| a feature type | (n_features, n_columns) | int16 weights, of which the gate's column is the last |
| `knots` | (n_knots,) | `length_knots` |
| `mixing` | (2, n_columns, n_outputs) | each expert's projection |
| `voice` | (2, n_columns, n_heads) | optional: the first-person projections, or zeros |
| `slopes`, `offsets` | (2, n_knots, n_outputs) | each expert's calibrator |
| `tempering` | (2, n_heads, 2 * n_knots) | its `temperature_coefficients` |
| `gate` | (2, n_knots) | optional: `Gate.coefficients` |
| `rates.N`, `counts.N` | (2, ...) | optional: each expert's `SoftConfusion` |
| `words.N`, `habits.N` | | optional: `word_reference` |
| `statement_*.N` | | optional: `statement_model` |
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.arrays import FloatArray, NamedArrays, compute_offsets, quantize_matrix
from authorprof.methods.ensemble.calibrator import LengthCalibrator
from authorprof.methods.ensemble.head import (
    IN_DOMAIN,
    OUT_OF_DOMAIN,
    DomainExpert,
    EnsembleHead,
    FeatureWeights,
    Gate,
    LinearModel,
    SoftConfusion,
    drop_repeated_blocks,
    find_columns,
    stack_columns,
)
from authorprof.methods.ensemble.statement_model import StatementModel
from authorprof.methods.ensemble.word_frequency import WordFrequencyReference
from authorprof.storage.model import HeadGroup, Trait
from authorprof.text.features import FEATURE_EXTRACTORS

WORD_RATE_TABLE = "rate"
"""A table that only models of format 1 have. It weights each word's relative frequency."""

_TABLE_NAMES = (*FEATURE_EXTRACTORS, WORD_RATE_TABLE)
_CONFUSION_NAMES = ("rates", "counts")
_WORD_REFERENCE_NAMES = ("words", "habits")
_STATEMENT_NAMES = tuple(
    f"statement_{name}"
    for name in ("labels", "weights", "limits", "logits", "report_log_odds", "length_exponent")
)


def read_head(group: HeadGroup, trait: Trait) -> EnsembleHead:
    """Return the head of `trait`, which is one of the traits of `group`."""
    reader = _HeadReader(group, trait)
    statement_arrays = reader.read_optional_arrays(_STATEMENT_NAMES)
    word_arrays = reader.read_optional_arrays(_WORD_REFERENCE_NAMES)
    return EnsembleHead(
        trait,
        (reader.read_expert(IN_DOMAIN), reader.read_expert(OUT_OF_DOMAIN)),
        reader.read_gate(),
        StatementModel(*statement_arrays) if statement_arrays else None,
        WordFrequencyReference(*word_arrays) if word_arrays else None,
    )


class _HeadReader:
    def __init__(self, group: HeadGroup, trait: Trait) -> None:
        self._arrays, self._outputs = group.arrays, group.get_column_slice(trait)
        self._head_index = group.traits.index(trait)
        self._weights_by_columns: dict[tuple[int, int], FeatureWeights] = {}

    def read_expert(self, expert_index: int) -> DomainExpert:
        arrays, outputs = self._arrays, self._outputs
        calibrator = LengthCalibrator(
            arrays["knots"],
            arrays["slopes"][expert_index, :, outputs],
            arrays["offsets"][expert_index, :, outputs],
            arrays["tempering"][expert_index, self._head_index],
        )
        confusion = first_person_model = None
        if confusion_arrays := self.read_optional_arrays(_CONFUSION_NAMES):
            confusion = SoftConfusion(*(array[expert_index] for array in confusion_arrays))
        if "voice" in arrays:
            projection = arrays["voice"][expert_index][:, [self._head_index]]
            first_person_model = self._read_linear_model(projection) if projection.any() else None
        model = self._read_linear_model(arrays["mixing"][expert_index, :, outputs])
        return DomainExpert(model, calibrator, confusion, first_person_model)

    def read_gate(self) -> Gate | None:
        if "gate" not in self._arrays:
            return None
        last_column = np.eye(self._arrays["mixing"].shape[1])[:, -1:]
        return Gate(self._read_linear_model(last_column), self._arrays["gate"])

    def read_optional_arrays(self, names: Sequence[str]) -> list[Any]:
        """Return this head's arrays with `names`, which are all present or all absent."""
        keys = [f"{name}.{self._head_index}" for name in names]
        return [self._arrays[key] for key in keys] if keys[0] in self._arrays else []

    def _read_linear_model(self, projection: FloatArray) -> LinearModel:
        """Return the columns that `projection` uses. Models with equal columns share one object."""
        used_columns = np.flatnonzero(projection.any(axis=1))
        start, stop = int(used_columns[0]), int(used_columns[-1]) + 1
        weights = {
            name: self._arrays[name][:, start:stop] for name in _TABLE_NAMES if name in self._arrays
        }
        weights = self._weights_by_columns.setdefault((start, stop), weights)
        return LinearModel(weights, projection[start:stop].astype(float))


def write_heads(heads: Sequence[EnsembleHead], row_counts: Mapping[str, int]) -> NamedArrays:
    """Return the arrays of a head group.

    Args:
        heads: One for each trait of the group, in order. They share their knots and their gate.
        row_counts: The vocabulary size of each feature type of the model.
    """
    gate = heads[0].gate
    blocks = drop_repeated_blocks([block for head in heads for block in head.weight_blocks])
    blocks.sort(key=lambda block: gate is not None and block is gate.model.weights)
    table = np.vstack(list(stack_columns(blocks, row_counts).values()))
    integers, (scales,) = quantize_matrix(table, axis=0, dtype=np.int16)
    row_offsets = compute_offsets(list(row_counts.values()))
    arrays: NamedArrays = dict(zip(row_counts, np.split(integers, row_offsets[1:-1]), strict=True))
    arrays["knots"] = heads[0].length_knots

    by_expert = [
        _write_experts([head.experts[expert_index] for head in heads], blocks, scales)
        for expert_index in (IN_DOMAIN, OUT_OF_DOMAIN)
    ]
    arrays |= {name: np.stack([each[name] for each in by_expert]) for name in by_expert[0]}
    if gate:
        slope_factor = _write_projection(gate.model, blocks, scales)[-1, 0]
        arrays["gate"] = gate.coefficients * [[slope_factor], [1]]
    for head_index, head in enumerate(heads):
        arrays |= {f"{name}.{head_index}": array for name, array in _iter_optional_arrays(head)}
    return arrays


def _write_experts(
    experts: Sequence[DomainExpert], blocks: Sequence[FeatureWeights], scales: FloatArray
) -> NamedArrays:
    """Return the concatenated arrays of `experts`, which has one expert of each head."""
    calibrators = [expert.calibrator for expert in experts]
    return {
        "mixing": np.hstack([_write_projection(each.model, blocks, scales) for each in experts]),
        "voice": np.hstack(
            [_write_projection(each.first_person_model, blocks, scales) for each in experts]
        ),
        "slopes": np.hstack([calibrator.slopes for calibrator in calibrators]),
        "offsets": np.hstack([calibrator.offsets for calibrator in calibrators]),
        "tempering": np.stack([calibrator.temperature_coefficients for calibrator in calibrators]),
    }


def _write_projection(
    model: LinearModel | None, blocks: Sequence[FeatureWeights], scales: FloatArray
) -> FloatArray:
    """Return the projection of `model` from all columns of `blocks`, quantized with `scales`."""
    projection: FloatArray = np.zeros((len(scales), model.projection.shape[1] if model else 1))
    if model:
        projection[find_columns(blocks, model)] = model.projection
    projection *= scales[:, None]
    return projection


def _iter_optional_arrays(head: EnsembleHead) -> Iterator[tuple[str, NDArray[Any]]]:
    in_domain, out_of_domain = (expert.confusion for expert in head.experts)
    if in_domain and out_of_domain:
        stacked = map(np.stack, zip(in_domain, out_of_domain, strict=True))
        yield from zip(_CONFUSION_NAMES, stacked, strict=True)
    if reference := head.word_reference:
        yield from zip(_WORD_REFERENCE_NAMES, (reference.hashes, reference.summaries), strict=True)
    if statements := head.statement_model:
        statement_arrays = (
            statements.label_indices,
            statements.weights,
            statements.report_token_limits,
            statements.label_logits,
            np.array(statements.report_log_odds),
            np.array(statements.length_exponent),
        )
        yield from zip(_STATEMENT_NAMES, statement_arrays, strict=True)
