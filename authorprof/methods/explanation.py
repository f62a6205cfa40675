"""Turns a method's attributions into ranked features and weighted posts, and summarizes them."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.arrays import FloatArray, Hashes, IntArray, count_runs
from authorprof._utils.formatting import (
    DisplayTable,
    choose_decimal_count,
    escape_control_characters,
    render_html,
)
from authorprof.methods.base import ScoreDecomposition, SpanAttributions
from authorprof.records import Label, Profile
from authorprof.text.hashing import HashIndex, RollingHash
from authorprof.text.masks import format_masks
from authorprof.text.normalization import POST_END
from authorprof.text.tokens import Tokens

type WeightedPost = list[tuple[str, float]]
"""A normalized post as consecutive (text, weight) pieces."""

DEFAULT_TOP_COUNT = 15
"""The number of features that a summary lists for each direction."""
CAUTION = "A prediction is a statistical guess, unfit for decisions about a person."

_CASE_SENSITIVE_FEATURE_TYPES = ("characters", "opening", "shape")  # the others are in lower case
_BAR_WIDTH = 12


@dataclass(frozen=True, slots=True)
class Contribution:
    """What one feature, such as a word or an n-gram, adds to a score. `kind` is its type."""

    text: str
    kind: str
    value: float


class _LazySequence[Item](Sequence[Item]):
    """Builds an item on access, since a long text has millions and a caller needs a few."""

    values: FloatArray
    """Shape (n_items,): what each item adds to the score."""

    @abstractmethod
    def build_item(self, index: int) -> Item: ...

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, key: Any) -> Any:
        selection = range(len(self))[key]
        if isinstance(selection, range):
            return list(map(self.build_item, selection))
        return self.build_item(selection)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)


class _Occurrences(NamedTuple):
    """The spans of `text` at which the features of one type occur."""

    feature_type: str
    text: str
    starts: IntArray
    ends: IntArray
    feature_ids: IntArray
    """Shape (n_spans,), like `starts` and `ends`: the feature at each span."""
    first_spans: IntArray
    """Shape (n_features,): the index of each feature's first span."""


class Contributions(_LazySequence[Contribution]):
    """The features with a non-zero contribution, in order of descending magnitude."""

    def __init__(self, occurrences: Sequence[_Occurrences], totals: Sequence[NDArray[Any]]) -> None:
        """Both have an item per feature type. An item of `totals` has shape (n_features,)."""
        self._occurrences = occurrences
        self._offsets = np.cumsum([0, *map(len, totals)])
        values = np.concatenate(totals)
        nonzero_indices = np.flatnonzero(values)
        self._order = nonzero_indices[np.argsort(-np.abs(values[nonzero_indices]), kind="stable")]
        self.values = values[self._order]

    def build_item(self, index: int) -> Contribution:
        type_index = self._offsets.searchsorted(self._order[index], "right") - 1
        occurrences = self._occurrences[type_index]
        span = occurrences.first_spans[self._order[index] - self._offsets[type_index]]
        text = format_masks(occurrences.text[occurrences.starts[span] : occurrences.ends[span]])
        value = float(self.values[index])
        return Contribution(text.replace(POST_END, "¶"), occurrences.feature_type, value)


class WeightedPosts(_LazySequence[WeightedPost]):
    """The normalized posts in their original order, with a weight for each token."""

    def __init__(self, tokens: Tokens, weights: FloatArray) -> None:
        self._text, self._starts, self._ends = tokens.text, tokens.starts, tokens.ends
        self._weights = weights.astype(np.float32)  # one is kept per token and trait
        self._post_ends = np.flatnonzero(tokens.is_post_end)
        self._post_starts = np.append(0, self._post_ends[:-1] + 1)
        self.values = np.add.reduceat(weights, self._post_starts)
        self.token_counts: IntArray = self._post_ends - self._post_starts

    def build_item(self, index: int, max_token_count: int | None = None) -> WeightedPost:
        pieces = []
        for token in range(self._post_starts[index], self._post_ends[index])[:max_token_count]:
            text = format_masks(self._text[self._starts[token] : self._ends[token]])
            pieces.append((text, float(self._weights[token])))
            if self._ends[token] < self._starts[token + 1]:
                pieces.append((" ", 0.0))
        return pieces


@dataclass(frozen=True, slots=True, repr=False)
class Explanation:
    """One author's score for one trait, which is the baseline plus all the contributions.

    Printing it, or displaying it in a notebook, shows the largest contributions.

    Attributes:
        trait: The name of the trait.
        label: The predicted label or number.
        rival: The runner-up, or None for a number.
        score: The method's margin of `label` over `rival`, or the number itself.
        baseline: The part of the score that no feature accounts for.
        contributions: The features, largest magnitude first. Positive ones favour `label`.
        posts: Each normalized post as consecutive (text, weight) pieces, for highlighting.
    """

    trait: str
    label: Label
    rival: str | None
    score: float
    baseline: float
    contributions: Contributions
    posts: WeightedPosts

    def __repr__(self) -> str:
        return str(ExplanationSummary(self))

    def _repr_html_(self) -> str:
        return ExplanationSummary(self).render_html()


class Explainer:
    """Explains the traits of one author, and finds the distinct features once for them all."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._occurrences_by_type: dict[str, _Occurrences] = {}

    def explain(
        self, trait: str, label: Label, runner_up: str | None, decomposition: ScoreDecomposition
    ) -> Explanation:
        occurrences, totals = [], []
        # Each span's value is divided equally among its characters, through a difference array.
        differences = np.zeros(len(self._tokens.text) + 1)
        for spans in decomposition.attributions:
            occurrences.append(self._find_occurrences(spans))
            totals.append(np.bincount(occurrences[-1].feature_ids, spans.values))
            _add_differences(differences, spans)
        contributions = Contributions(occurrences, totals)
        # A token's weight is the sum over its characters and the space after it.
        weights = np.add.reduceat(np.cumsum(differences, out=differences), self._tokens.starts)
        posts = WeightedPosts(self._tokens, weights.round(9, out=weights))
        score, baseline = float(decomposition.score), float(decomposition.baseline)
        return Explanation(trait, label, runner_up, score, baseline, contributions, posts)

    def _find_occurrences(self, spans: SpanAttributions) -> _Occurrences:
        feature_type, starts, ends, _ = spans
        cached = self._occurrences_by_type.get(feature_type)
        if cached and np.array_equal(cached.starts, starts) and np.array_equal(cached.ends, ends):
            return cached
        if feature_type in _CASE_SENSITIVE_FEATURE_TYPES:
            text, hashes = self._tokens.text, RollingHash(self._tokens.code_points)(starts, ends)
        else:
            text, hashes = self._tokens.folded_text, self._tokens.hash_spans(starts, ends)
        occurrences = _Occurrences(feature_type, text, starts, ends, *_index_hashes(hashes))
        self._occurrences_by_type[feature_type] = occurrences
        return occurrences


def _index_hashes(hashes: Hashes) -> tuple[IntArray, IntArray]:
    """Return an id per hash, numbered by first occurrence, and the first index of each id.

    This is several times as fast as `np.unique`, whose sort has to track the positions.
    """
    distinct_hashes, _ = count_runs(np.sort(hashes))
    ranks = HashIndex(distinct_hashes).find(hashes)
    first_indices = np.full(len(distinct_hashes), len(hashes))
    np.minimum.at(first_indices, ranks, np.arange(len(hashes)))
    id_by_rank = first_indices.argsort().argsort().astype(np.int32)
    return id_by_rank.take(ranks), np.sort(first_indices)


def _add_differences(differences: FloatArray, spans: SpanAttributions) -> None:
    value_per_character = spans.values / (spans.ends - spans.starts)
    np.add.at(differences, spans.starts, value_per_character)
    np.subtract.at(differences, spans.ends, value_per_character)


class TopFeatures(NamedTuple):
    """The largest contributions that have one sign."""

    title: str
    contributions: Sequence[Contribution]


@dataclass(frozen=True)
class ExplanationSummary:
    """The `top_count` largest contributions of each sign. A `profile` adds the probability."""

    explanation: Explanation
    profile: Profile | None = None
    top_count: int = DEFAULT_TOP_COUNT

    @property
    def headline(self) -> str:
        trait, label = self.explanation.trait, self.explanation.label
        if not isinstance(label, str):
            return f"{trait}: {label:.4g}"
        headline = f"{trait}: {label}"
        if self.profile and label in self.profile.probabilities.get(trait, {}):
            probability = self.profile.probabilities[trait][label]
            text = f"{probability:.2f}" if probability < 0.995 else "over 0.99"
            headline += f" (probability {text})"
        runner_up = self.explanation.rival
        return f"{headline}, ahead of {runner_up}" if runner_up else headline

    @property
    def score_description(self) -> str:
        contributions = self.explanation.contributions
        return (
            f"Score {self.explanation.score:+.3f}: {self.explanation.baseline:+.3f} from the "
            f"baseline and {contributions.values.sum():+.3f} from {len(contributions):,} features."
        )

    @cached_property
    def top_features(self) -> list[TopFeatures]:
        """The positive contributions, then the negative ones."""
        contributions, label = self.explanation.contributions, self.explanation.label
        titles = "Higher", "Lower"
        if isinstance(label, str):
            titles = f"For {label}", f"For {self.explanation.rival or 'another'}"
        masks = contributions.values > 0, contributions.values < 0
        return [
            TopFeatures(title, [contributions[i] for i in np.flatnonzero(mask)[: self.top_count]])
            for title, mask in zip(titles, masks, strict=True)
        ]

    @cached_property
    def max_magnitude(self) -> float:
        """The magnitude of the largest contribution, or 1 if there is none."""
        values = self.explanation.contributions.values
        return abs(float(values[0])) if len(values) else 1.0

    def format_value(self, value: float) -> str:
        """Return `value` with the decimals that give `max_magnitude` three significant digits."""
        return f"{value:+.{choose_decimal_count(self.max_magnitude)}f}"

    def render_html(self) -> str:
        tables = [
            DisplayTable(
                [title, "type", "contribution"],
                [[f'"{c.text}"', c.kind, self.format_value(c.value)] for c in contributions],
                text_columns=2,
            )
            for title, contributions in self.top_features
        ]
        return render_html(self.headline, self.score_description, *tables, CAUTION)

    def __str__(self) -> str:
        lines = [self.headline, self.score_description]
        type_width = max((len(c.kind) for _, top in self.top_features for c in top), default=0)
        for title, contributions in self.top_features:
            lines += ["", f"  {title}"] if contributions else []
            lines += [self._format_line(contribution, type_width) for contribution in contributions]
        return "\n".join(map(escape_control_characters, lines))

    def _format_line(self, contribution: Contribution, type_width: int) -> str:
        """The text comes last, where right-to-left and wide characters cannot shift a column."""
        value = self.format_value(contribution.value)
        bar = "#" * max(1, round(_BAR_WIDTH * abs(contribution.value) / self.max_magnitude))
        feature_type = contribution.kind.ljust(type_width)
        return f'  {value:>9}  {bar:{_BAR_WIDTH}}  {feature_type}  "{contribution.text}"'
