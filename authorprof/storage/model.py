"""The contents of a trained model, for any method. docs/models.md defines the terms."""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b, sha256
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.arrays import BoolArray, Hashes, NamedArrays, is_in_sorted
from authorprof.labels import match_trait
from authorprof.text.normalization import DEFAULT_TEXT_SETTINGS, TextSettings

DEFAULT_METHOD = "ensemble"


class Trait(NamedTuple):
    """A prediction target: a name with its class labels, or with none if it is numeric."""

    name: str
    labels: tuple[str, ...]
    prior: tuple[float, ...]
    """The weighted frequency of each class among the training authors, or the numeric mean."""


class HeadGroup(NamedTuple):
    """The heads, one per trait, that were fitted on one training set."""

    traits: tuple[Trait, ...]
    editions: tuple[int, ...]
    """The PAN editions for which these heads are used."""
    corpora: tuple[str, ...]
    author_count: int
    arrays: Mapping[str, NDArray[Any]]
    is_default: bool = True
    """Whether these heads are also used when no edition is requested."""

    def get_column_slice(self, trait: Trait) -> slice:
        """Return the columns of `trait` in a matrix with a column per class or numeric trait."""
        start = sum(len(earlier.prior) for earlier in self.traits[: self.traits.index(trait)])
        return slice(start, start + len(trait.prior))


class Model(NamedTuple):
    """One method, trained for one language."""

    lang: str
    method: str
    settings: Mapping[str, Any]
    head_groups: tuple[HeadGroup, ...]
    """In order of precedence: of several groups with the same trait, the first predicts it."""
    arrays: NamedArrays
    """The arrays that define the features, which all head groups share."""
    fingerprints: Hashes
    """The sorted `compute_fingerprints` of the training authors' clean texts."""
    feature_types: tuple[str, ...]
    """The feature types of an ensemble. The features of other methods follow from `settings`."""
    text_settings: TextSettings = DEFAULT_TEXT_SETTINGS
    id_hashes: Hashes = np.zeros(0, np.uint64)
    """The sorted hashes of the training ids, which formats 1 and 2 stored instead."""

    @property
    def vocabulary(self) -> Hashes:
        """The sorted hashes of the model's words, or of SPI's n-grams."""
        return self.arrays["word" if "word" in self.feature_types else "keys"]

    def get_heads(self) -> dict[str, tuple[int, Trait]]:
        """Map each trait's name to the index of the head group that predicts it, and the trait."""
        heads: dict[str, tuple[int, Trait]] = {}
        for group_index, head_group in enumerate(self.head_groups):
            for trait in head_group.traits:
                heads.setdefault(trait.name, (group_index, trait))
        return heads

    def find_head(self, name: str) -> tuple[HeadGroup, Trait] | None:
        """Return the head for the trait `name` or an alias of it, preferring a default head."""
        heads: dict[str, tuple[HeadGroup, Trait]] = {}
        for head_group in sorted(self.head_groups, key=lambda group: not group.is_default):
            for trait in head_group.traits:
                heads.setdefault(trait.name, (head_group, trait))
        match = match_trait(name, heads)
        return None if match is None else heads[match]

    def select_edition(self, edition: int | None) -> Self:
        """Return the model with only the head groups of `edition`, or else the default ones."""
        edition_groups = [group for group in self.head_groups if edition in group.editions]
        default_groups = [group for group in self.head_groups if group.is_default]
        return self._replace(
            head_groups=tuple(edition_groups or default_groups or self.head_groups)
        )

    def find_trained(self, texts: Sequence[str], ids: Sequence[str]) -> BoolArray:
        """Return whether the model was trained on each author, as an array of shape (n_authors,).

        Args:
            texts: Each author's text, normalized with `text_settings`.
            ids: Each author's id. Only models that were trained as format 1 or 2 use it.
        """
        if len(self.id_hashes):
            return is_in_sorted(self.id_hashes, _hash_ids(ids))
        return is_in_sorted(self.fingerprints, compute_fingerprints(map(str.encode, texts)))


def compute_fingerprints(encoded_texts: Iterable[bytes]) -> Hashes:
    """Return a 64-bit hash of each clean UTF-8 text that is independent of the order of its posts.

    Testing a fingerprint requires all of the author's text, whereas an id is easy to guess.
    """
    digests = [sha256(b"\n".join(sorted(text.split(b"\n")))).digest()[:8] for text in encoded_texts]
    return np.frombuffer(b"".join(digests), "<u8")


def _hash_ids(ids: Iterable[str]) -> Hashes:
    digests = (blake2b(id_.encode(errors="replace"), digest_size=6).digest() for id_ in ids)
    return np.fromiter(map(int.from_bytes, digests), np.uint64)
