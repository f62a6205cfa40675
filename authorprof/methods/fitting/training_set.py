"""The input of a learner: the authors' texts, and the targets and weights of each head group."""

import logging
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.arrays import FloatArray, IntArray
from authorprof._utils.formatting import format_count, format_list
from authorprof.errors import AuthorprofError
from authorprof.methods.fitting.duplicates import find_person_ids, merge_groups
from authorprof.records import Label
from authorprof.storage.model import Trait

log = logging.getLogger(__name__)

Weighting = Literal["uniform", "corpus", "balanced"]
"""How `compute_sample_weight` weights the authors."""

_MIN_AUTHOR_COUNT = 4
_MAX_CLASS_UPWEIGHT = 5.0
"""Within a corpus, a class gets at most this multiple of its frequency, before normalization."""


@dataclass(eq=False, repr=False)
class AuthorTexts(Sequence[str]):
    """One clean text per author, with each author's domain, person and group.

    The texts are held as UTF-8, because one emoji makes a `str` take four bytes per character.
    Every other sequence has one entry per author, or is empty if nothing is known.
    """

    encoded_texts: Sequence[bytes]
    author_ids: Sequence[str] = ()
    domains: Sequence[str] = ()
    """The name of each author's corpus, or their value in the domain column."""
    person_keys: Sequence[Hashable | None] = ()
    """Authors with equal keys, other than None, are known to be one person."""
    group_keys: Sequence[Hashable | None] = ()
    """Authors with equal keys, other than None, are related, such as members of a household."""

    @classmethod
    def from_texts(cls, texts: Iterable[str]) -> AuthorTexts:
        """Return `texts` as `AuthorTexts`, unchanged if they are that already."""
        return texts if isinstance(texts, cls) else cls([text.encode() for text in texts])

    def __len__(self) -> int:
        return len(self.encoded_texts)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return [text.decode() for text in self.encoded_texts[index]]
        return self.encoded_texts[index].decode()

    @cached_property
    def domain_names(self) -> tuple[str, ...]:
        """The distinct domains in order of first appearance."""
        return tuple(dict.fromkeys(self.domains)) or ("",)

    @cached_property
    def domain_ids(self) -> IntArray:
        """(n_authors,) indices into `domain_names`."""
        index_by_name = {name: index for index, name in enumerate(self.domain_names)}
        return np.array([index_by_name[name] for name in self.domains or [""] * len(self)], int)

    @cached_property
    def person_ids(self) -> IntArray:
        """(n_authors,) ids that are equal for duplicate authors and for equal `person_keys`."""
        duplicate_ids = find_person_ids(self)
        self._log_duplicates(duplicate_ids)
        return merge_groups(duplicate_ids, self.person_keys)

    @cached_property
    def group_ids(self) -> IntArray:
        """(n_authors,) ids that are equal for one person and for equal `group_keys`."""
        return merge_groups(self.person_ids, self.group_keys)

    def _log_duplicates(self, duplicate_ids: IntArray) -> None:
        indices = np.flatnonzero(np.bincount(duplicate_ids)[duplicate_ids] > 1)
        if len(indices) and self.author_ids:
            indices = indices[np.argsort(duplicate_ids[indices], kind="stable")]
            log.warning(
                "%s are duplicates who share much of their text, and count as %d: %s",
                format_count(len(indices), "author"),
                len(np.unique(duplicate_ids[indices])),
                format_list([self.author_ids[index] for index in indices.tolist()]),
            )


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The authors and targets on which one head group is fitted. Every author has every trait."""

    texts: AuthorTexts = field(repr=False)
    """The learner's texts, including those of authors outside this set."""
    indices: IntArray
    """(n_authors,) ascending indices into `texts`."""
    traits: tuple[Trait, ...]
    targets: tuple[NDArray[Any], ...]
    """For each trait, (n_authors,) indices into its labels, or its values if it is numeric."""
    sample_weight: FloatArray
    """(n_authors,) weights with a mean of 1."""
    editions: tuple[int, ...] = ()
    corpora: tuple[str, ...] = ()
    is_default: bool = True
    """This and the two fields above are copied to the `HeadGroup`."""
    group_authors: bool = True
    """If False, `group_ids` treats all authors as unrelated."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Overrides of the learner's settings, which `Learner.get_settings` applies."""

    @classmethod
    def from_labels(
        cls,
        texts: AuthorTexts,
        indices: Sequence[int] | IntArray,
        labels: Mapping[str, Sequence[Label]],
        weighting: Weighting = "corpus",
        domain_weights: Mapping[str, float] = {},
        **options: Any,
    ) -> Self:
        """Encode and weight the labels of the authors at `indices`.

        Args:
            texts: The learner's texts.
            indices: Ascending indices into `texts`.
            labels: For each trait, one label per index.
            weighting: See `compute_sample_weight`. The classes are the combinations of labels.
            domain_weights: A factor on the weight of some of `texts.domain_names`.
            **options: The remaining fields, such as `editions`.
        """
        indices = np.asarray(indices, int)
        encoded = {name: _encode_labels(name, values) for name, values in labels.items()}
        class_ids = np.zeros(len(indices), int)
        for class_labels, target in encoded.values():
            if class_labels:
                class_ids = _rank_ids(class_ids * len(class_labels) + target)
        factors = np.array([domain_weights.get(name, 1.0) for name in texts.domain_names])
        weights = compute_sample_weight(class_ids, texts.domain_ids[indices], weighting, factors)
        traits = tuple(
            Trait(name, class_labels, _compute_prior(target, weights, bool(class_labels)))
            for name, (class_labels, target) in encoded.items()
        )
        targets = tuple(target for _, target in encoded.values())
        return cls(texts, indices, traits, targets, weights, **options)

    @cached_property
    def group_ids(self) -> IntArray:
        """(n_authors,) ids from 0. Authors with equal ids belong on one side of any split."""
        if not self.group_authors:
            return np.arange(len(self.indices))
        return _rank_ids(self.texts.group_ids[self.indices])

    @property
    def domain_ids(self) -> IntArray:
        """(n_authors,) indices into `texts.domain_names`."""
        return self.texts.domain_ids[self.indices]


def compute_sample_weight(
    class_ids: IntArray, domain_ids: IntArray, weighting: Weighting, domain_factors: FloatArray
) -> FloatArray:
    """Return (n_authors,) weights with a mean of 1.

    With "uniform", all weights are 1. Otherwise the total weight of a domain is proportional to the
    square root of its size, and all domains are reweighted towards one class distribution, so that
    an author's domain does not predict their class. That distribution is the weighted mean over the
    domains for "corpus", and has equal classes for "balanced".

    Args:
        class_ids: (n_authors,) ids from 0, without gaps.
        domain_ids: (n_authors,) indices into `domain_factors`.
        weighting: "uniform", "corpus" or "balanced".
        domain_factors: (n_domains,) factors on the domains' total weights.
    """
    present_domains, domain_indices = np.unique(domain_ids, return_inverse=True)
    if weighting == "uniform" or (weighting == "corpus" and len(present_domains) == 1):
        return np.ones(len(class_ids))
    counts = np.zeros((len(present_domains), class_ids.max() + 1))  # (n_domains, n_classes)
    np.add.at(counts, (domain_indices, class_ids), 1)
    domain_sizes = counts.sum(axis=1)
    frequencies = counts / domain_sizes[:, None]
    domain_totals = np.sqrt(domain_sizes) * domain_factors[present_domains]
    prior = domain_totals @ frequencies if weighting == "corpus" else np.ones(counts.shape[1])
    prior /= prior.sum()
    totals = domain_totals[:, None] * np.minimum(prior, _MAX_CLASS_UPWEIGHT * frequencies)
    totals *= prior / totals.sum(axis=0)  # compensates for classes that some domains lack
    weights: FloatArray = totals[domain_indices, class_ids] / counts[domain_indices, class_ids]
    return weights / weights.mean()


def _rank_ids(ids: IntArray) -> IntArray:
    """Replace each id by its rank among the distinct `ids`."""
    return np.unique(ids, return_inverse=True)[1]


def _encode_labels(name: str, values: Sequence[Label]) -> tuple[tuple[str, ...], NDArray[Any]]:
    """Return the sorted classes and each author's class index, or no classes and the numbers."""
    if len(values) < _MIN_AUTHOR_COUNT:
        raise AuthorprofError(
            f"too small to train on: {name!r} needs {_MIN_AUTHOR_COUNT} authors with text and a "
            f"label, and has {len(values)}"
        )
    if len({isinstance(value, str) for value in values}) > 1:
        raise AuthorprofError(
            f"{name!r} is a number for some authors and a class for others. For tables, use "
            f"--label {name}:number or --label {name}:category"
        )
    if len(set(values)) < 2:
        raise AuthorprofError(f"cannot learn {name!r}: every training author has {values[0]!r}")
    if isinstance(values[0], str):
        class_labels, class_indices = np.unique(values, return_inverse=True)
        return tuple(class_labels.tolist()), class_indices
    numbers = np.array(values, float)
    if not np.isfinite(numbers).all():
        raise AuthorprofError(f"{name!r} must be a finite number for every author")
    return (), numbers


def _compute_prior(
    target: NDArray[Any], sample_weight: FloatArray, is_categorical: bool
) -> tuple[float, ...]:
    if is_categorical:
        return tuple((np.bincount(target, sample_weight) / len(target)).tolist())
    return (float(np.average(target, weights=sample_weight)),)
