"""Lexicons: written lists of statements and terms that indicate a label.

docs/methods.md describes the TOML format.
"""

import math
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from authorprof._utils.arrays import FloatArray, Hashes, IntArray
from authorprof.errors import AuthorprofError
from authorprof.labels import match_labels, normalize_trait_name
from authorprof.methods.ensemble.head import OUT_OF_DOMAIN, FeatureWeights
from authorprof.methods.ensemble.serialization import read_head
from authorprof.methods.ensemble.statement_model import StatementModel
from authorprof.methods.ensemble.targets import compute_label_logits
from authorprof.storage.model import Model, Trait
from authorprof.text.features import FEATURE_EXTRACTORS, extract_statements
from authorprof.text.hashing import hash_strings
from authorprof.text.normalization import POST_END
from authorprof.text.statements import CLAUSE_START, MAX_TOKENS_BY_OPENER, hash_statements
from authorprof.text.tokens import Tokens

_CHOICE = re.compile(r"\{([^{}]*)\}")
_NUMBER_RANGE = re.compile(r"(\d{1,3})\.\.(\d{1,3})")
_MAX_PHRASE_COUNT = 200_000
_MIN_UNACCENTED_LENGTH = 7  # a shorter word can become another word, as `estás` becomes `estas`
_DEFAULT_REPORT_LOG_ODDS = 2.5
_CATEGORY_KEYS = {
    *("name", "trait", "weight", "report_token_limit"),
    *("statements", "inflections", "terms", "unaccented", "first_person_words"),
}


class LexiconEntries(NamedTuple):
    """The features of one type that one category lists for one label.

    Attributes:
        category: Statements of the same category share one fitted weight.
        trait: The name of the trait.
        label: The label that the features indicate, or None for first-person words.
        feature_type: A key of `FEATURE_EXTRACTORS`.
        hashes: The features' hashes.
        weight: Log-odds: for statements the prior mean, and for terms the relative weight.
        report_token_limit: See `StatementModel.report_token_limits`.
    """

    category: str
    trait: str
    label: str | None
    feature_type: str
    hashes: Hashes
    weight: float
    report_token_limit: float = 0


@dataclass(frozen=True)
class Lexicon:
    """Features whose labels are known in advance. They come from no training author."""

    entries: tuple[LexiconEntries, ...] = ()

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """Read a TOML file with a `[[category]]` table for each group of statements or terms."""
        try:
            categories = tomllib.loads(Path(path).read_text("utf-8-sig"))["category"]
            return cls(tuple(entries for table in categories for entries in _parse_category(table)))
        except KeyError as error:
            raise AuthorprofError(f"{path}: the lexicon lacks the key {error}") from error
        except (OSError, ValueError, TypeError, AttributeError) as error:
            raise AuthorprofError(f"{path}: cannot read the lexicon: {error}") from error

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """Return the statements and first-person words of an ensemble's default heads."""
        model, entries = model.select_edition(None), []
        for name, (group_index, trait) in model.get_heads().items():
            head = read_head(model.head_groups[group_index], trait)
            if first_person := head.experts[OUT_OF_DOMAIN].first_person_model:
                weights = (first_person.weights["word"] @ first_person.projection)[:, 0]
                hashes = model.arrays["word"][weights > 0]
                entries.append(LexiconEntries("", name, None, "word", hashes, weights.max()))
            if not (statements := head.statement_model):
                continue
            columns = [statements.weights, statements.report_token_limits, statements.label_indices]
            rows, row_ids = np.unique(np.column_stack(columns), axis=0, return_inverse=True)
            for row_id, (weight, limit, label_index) in enumerate(rows.tolist()):
                if weight or limit:
                    category, label = f"{weight} {limit}", trait.labels[int(label_index)]
                    hashes = model.arrays["statement"][row_ids == row_id]
                    entries.append(
                        LexiconEntries(category, name, label, "statement", hashes, weight, limit)
                    )
        return cls(tuple(entries))

    def __add__(self, other: Lexicon) -> Lexicon:
        return Lexicon(self.entries + other.entries)

    def get_hashes(self) -> dict[str, Hashes]:
        """Return the sorted hashes of all listed features, by feature type."""
        ordered = sorted(self.entries, key=lambda entries: entries.feature_type)
        return {
            feature_type: np.unique(np.concatenate([entries.hashes for entries in group]))
            for feature_type, group in groupby(ordered, key=lambda entries: entries.feature_type)
        }

    def build_term_weights(
        self, trait: Trait, vocabularies: Mapping[str, Hashes]
    ) -> FeatureWeights:
        """Return (n_features, n_classes) weights for the feature types with terms for `trait`."""
        weights: FeatureWeights = {}
        for entries, label_index in self._match_entries(trait):
            if entries.feature_type != "statement":
                vocabulary = vocabularies[entries.feature_type]
                shape = len(vocabulary), len(trait.labels)
                table = weights.setdefault(entries.feature_type, np.zeros(shape, np.float32))
                table[np.searchsorted(vocabulary, entries.hashes), label_index] = entries.weight
        return weights

    def build_first_person_weights(
        self, trait: Trait, vocabularies: Mapping[str, Hashes]
    ) -> FeatureWeights:
        """Return the (n_words, 1) weights of `trait`'s first-person words, if it has any."""
        for entries in self._select_entries(trait):
            if entries.label is None:
                is_listed = np.isin(vocabularies["word"], entries.hashes)
                return {"word": np.float32(entries.weight) * is_listed[:, None]}
        return {}

    def build_statement_model(
        self, trait: Trait, vocabularies: Mapping[str, Hashes], length_exponent: float
    ) -> tuple[StatementModel, IntArray] | None:
        """Return the model with the prior weights, and each statement's category number.

        The number is -1 for a statement of another trait. The result is None if all are.
        """
        vocabulary = vocabularies.get("statement", np.zeros(0, np.uint64))
        label_indices = np.zeros(len(vocabulary), np.int16)
        weights: FloatArray = np.zeros(len(vocabulary), np.float32)
        limits, category_ids = np.zeros_like(weights), np.full(len(vocabulary), -1)
        id_by_category: dict[str, int] = {}
        for entries, label_index in self._match_entries(trait):
            if entries.feature_type == "statement":
                rows = np.searchsorted(vocabulary, entries.hashes)
                label_indices[rows], weights[rows] = label_index, entries.weight
                limits[rows] = entries.report_token_limit
                category_ids[rows] = id_by_category.setdefault(
                    entries.category, len(id_by_category)
                )
        if not id_by_category:
            return None
        label_logits = compute_label_logits(trait)
        model = StatementModel(
            label_indices, weights, limits, label_logits, _DEFAULT_REPORT_LOG_ODDS, length_exponent
        )
        return model, category_ids

    def _select_entries(self, trait: Trait) -> list[LexiconEntries]:
        name = normalize_trait_name(trait.name)
        return [entries for entries in self.entries if normalize_trait_name(entries.trait) == name]

    def _match_entries(self, trait: Trait) -> Iterator[tuple[LexiconEntries, int]]:
        """Yield the entries whose label is one of `trait`'s, each with the index of that label."""
        candidates = self._select_entries(trait)
        labels = [entries.label for entries in candidates if entries.label]
        matches = match_labels(trait.name, labels, trait.labels)
        for entries in candidates:
            if entries.label and entries.label in matches:
                yield entries, trait.labels.index(matches[entries.label])


def expand_pattern(pattern: str) -> list[str]:
    """Return the phrases of a statement pattern.

    `{a b}` stands for each of its choices. Within it, `_` is the empty choice, `+` a space and
    `18..24` each of those numbers. `<` removes the space before it, and `$` is the end of a post.
    """
    phrases = [""]
    for index, part in enumerate(_CHOICE.split(pattern.lower())):
        if index % 2:
            part = _NUMBER_RANGE.sub(
                lambda m: " ".join(map(str, range(int(m[1]), int(m[2]) + 1))), part
            )
        choices = [choice.strip("_") for choice in part.split()] if index % 2 else [part]
        if len(phrases) * len(choices) > _MAX_PHRASE_COUNT:
            raise ValueError(f"the pattern {pattern!r} has over {_MAX_PHRASE_COUNT:,} phrases")
        phrases = [phrase + choice for phrase in phrases for choice in choices]
    phrases = [" ".join(phrase.replace("+", " ").split()) for phrase in phrases]
    return [phrase.replace(" <", "").replace(" $", POST_END) for phrase in phrases]


def hash_term(term: str) -> tuple[str, int]:
    """Return the feature type and the hash of a term, which its extractor finds in an example.

    | Term | Feature |
    |---|---|
    | `fixe` | a word |
    | `estou_a` | two tokens, of which the second has at most three characters; `^` starts a post |
    | `estou_*o` | a word, and then a longer word with this last letter |
    | `*ndo` | the last three letters of a word |
    | `*cção*` | four letters inside a word of six or more |
    """
    if "_" in term:
        first, second = term.split("_")
        feature_type, example = (
            "pair",
            f"{first.replace('^', POST_END)} {second.replace('*', 'xxx')}",
        )
    elif term.endswith("*"):
        feature_type, example = "piece", f"xx{term.strip('*')}"
    else:
        feature_type, example = "ending" if term.startswith("*") else "word", term.lstrip("*")
    hashes = FEATURE_EXTRACTORS[feature_type](Tokens([example])).hashes
    if not len(hashes):
        raise ValueError(f"the term {term!r} is no feature")
    return feature_type, int(hashes[-1])


def _parse_category(table: Mapping[str, Any]) -> Iterator[LexiconEntries]:
    if unknown_keys := table.keys() - _CATEGORY_KEYS:
        raise ValueError(f"a category has the unknown key {min(unknown_keys)!r}")
    name, trait, weight = table["name"], table["trait"], float(table["weight"])
    if not 0 < weight < math.inf:
        raise ValueError(f"weight must be a positive number, not {weight}")
    limit = float(table.get("report_token_limit", 0))

    if words := table.get("first_person_words", "").split():
        yield LexiconEntries(name, trait, None, "word", np.unique(hash_strings(words)), weight)

    patterns_by_label = dict(table.get("statements", {}))
    inflected_patterns = patterns_by_label.pop("inflected", [])
    for label, ending in table.get("inflections", {}).items():
        patterns = [pattern.replace("@", ending) for pattern in inflected_patterns]
        patterns_by_label[label] = patterns_by_label.get(label, []) + patterns
    for label, patterns in patterns_by_label.items():
        hashes = _hash_phrases(
            [phrase for pattern in patterns for phrase in expand_pattern(pattern)]
        )
        yield LexiconEntries(name, trait, label, "statement", hashes, weight, limit)

    for label, text in table.get("terms", {}).items():
        terms = text.split()
        if table.get("unaccented"):
            terms += [_remove_accents(term) for term in terms]
        for feature_type, group in groupby(
            sorted(map(hash_term, set(terms))), lambda pair: pair[0]
        ):
            hashes = np.array([term_hash for _, term_hash in group], np.uint64)
            yield LexiconEntries(name, trait, label, feature_type, hashes, weight)


def _hash_phrases(phrases: list[str]) -> Hashes:
    """Return the hashes of `phrases`, after checking that the extractor can find each one."""
    hashes = hash_statements(phrases)
    examples = [
        phrase.removeprefix(CLAUSE_START).replace("*", "xx").removesuffix(POST_END) + POST_END
        for phrase in phrases
    ]
    is_found = np.isin(hashes, extract_statements(Tokens(examples)).hashes)
    if not is_found.all():
        limits = ", ".join(f"{opener} ({count})" for opener, count in MAX_TOKENS_BY_OPENER.items())
        raise ValueError(
            f"the statement {phrases[is_found.argmin()]!r} can never match. A statement must be "
            f"{CLAUSE_START} and one word, or start with one of these words and have at most that "
            f"many tokens: {limits}"
        )
    return np.unique(hashes)


def _remove_accents(term: str) -> str:
    if not term.isalpha() or len(term) < _MIN_UNACCENTED_LENGTH:
        return term
    return "".join(c for c in unicodedata.normalize("NFD", term) if not unicodedata.combining(c))
