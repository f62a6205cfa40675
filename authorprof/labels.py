"""Trait names and labels: their aliases, numeric ranges such as age groups, and id columns.

The functions match spellings with each other. Models and outputs keep the user's own spellings;
a normalized name is only a key for comparison.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from authorprof.records import Label

AGE_GROUPS = ("18-24", "25-34", "35-49", "50-64", "65-xx")
"""The age groups of PAN 2014 and 2016, which the bundled models predict."""

_MAX_UNCONDITIONAL_CLASS_COUNT = 7  # PAN has seven varieties of Spanish


def _index_aliases(aliases_by_name: Mapping[str, str]) -> dict[str, str]:
    """Map each of the comma-separated aliases to the name under which it is listed."""
    return {
        alias: name for name, aliases in aliases_by_name.items() for alias in aliases.split(", ")
    }


_TRAIT_ALIASES = _index_aliases(
    {
        "gender": "sex",
        "age": "age_group, agegroup, age_band, age_range, age_years",
        "variety": "language_variety",
    }
)
_GENDER_ALIASES = _index_aliases(
    {
        "female": "f, w, woman, women, mujer, femenino, mulher, feminino, donna, femmina, vrouw, "
        "femme, weiblich, أنثى",
        "male": "m, man, men, hombre, masculino, homem, uomo, maschio, homme, männlich, ذكر",
    }
)
_COUNTRY_ALIASES = _index_aliases(
    {
        "australia": "au, aus, en au, australian",
        "canada": "ca, can, en ca, canadian",
        "great britain": "uk, gb, gbr, en gb, united kingdom, britain, british",
        "ireland": "ie, irl, en ie, irish",
        "new zealand": "nz, nzl, en nz",
        "united states": "us, usa, en us, united states of america, american",
        "argentina": "ar, arg, es ar",
        "chile": "cl, chl, es cl",
        "colombia": "co, col, es co",
        "mexico": "mx, mex, es mx, méxico",
        "peru": "pe, per, es pe, perú",
        "spain": "es, esp, es es, españa",
        "venezuela": "ve, ven, es ve",
        "brazil": "br, bra, pt br, brasil, brazilian",
        "portugal": "pt, prt, pt pt",
        "egypt": "eg, egy, ar eg, egyptian",
        "levantine": "levant",
        "maghrebi": "maghreb",
    }
)
_LABEL_ALIASES = {
    "gender": _GENDER_ALIASES,
    "variety": _COUNTRY_ALIASES,
    "country": _COUNTRY_ALIASES,
}

_NUMBER = r"-?\d+(?:\.\d+)?"
# `last` is the last integer inside a range, and `high` is the first number outside it.
_RANGE_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<low>{_NUMBER}) ?(?:[-\N{{EN DASH}}]|to) ?(?:(?P<last>\d+)|xx|<(?P<high>{_NUMBER}))",
        rf"(?P<low>{_NUMBER}) ?(?:\+|(?:or|and) (?:older|over|more|above))",
        rf"(?:>=|≥) ?(?P<low>{_NUMBER})",
        rf"(?:<|under|below) ?(?P<high>{_NUMBER})",
        r"(?:xx-|<=|≤) ?(?P<last>\d+)",
        r"(?P<last>\d+) (?:or|and) (?:younger|under|less|below)",
    )
]
_YEARS_UNIT = re.compile(r" ?years?(?: old)?")


class Range(NamedTuple):
    """The numbers from `low`, inclusive, to `high`, exclusive. Either may be infinite."""

    low: float
    high: float


def normalize_trait_name(name: str) -> str:
    """Return the key under which trait names are compared: `gender` for `Sex`."""
    key = normalize_column_name(name)
    return _TRAIT_ALIASES.get(key, key)


def match_trait(name: str, candidates: Iterable[str]) -> str | None:
    """Return the one of `candidates` that names the same trait as `name`, or None.

    An identical name takes precedence over one that differs in case or spacing, and that over an
    alias. A table with both a `sex` and a `gender` column therefore gives `gender` for `gender`.
    """
    candidates = list(candidates)
    for normalize in (str, normalize_column_name, normalize_trait_name):
        for candidate in candidates:
            if normalize(candidate) == normalize(name):
                return candidate
    return None


def match_traits(names: Collection[str], candidates: Collection[str]) -> dict[str, str]:
    """Pair `names` with `candidates` one to one, where each is the other's `match_trait`."""
    matches = {name: match_trait(name, candidates) for name in names}
    return {n: match for n, match in matches.items() if match and match_trait(match, names) == n}


def to_names(names: str | Sequence[str] | None) -> list[str]:
    """Return one name or several as a list without repeats."""
    return [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))


@lru_cache(maxsize=4096)
def normalize_column_name(name: str) -> str:
    return "_".join(name.lstrip("\ufeff").casefold().split())


def format_label(label: Label) -> str:
    """Return `label` as text. The class `1` may have been read as the number 1.0."""
    return label if isinstance(label, str) else f"{label:.15g}"


def normalize_label(trait: str, label: Label) -> str:
    """Return the key under which the labels of `trait` are compared.

    The key ignores case and spacing. For a label that PAN has, it is PAN's spelling: `female` for
    `F` or `Woman`, `great britain` for `UK`, and `65-xx` for `65+`.
    """
    trait = normalize_trait_name(trait)
    key = " ".join(format_label(label).casefold().split())
    if aliases := _LABEL_ALIASES.get(trait):
        words = " ".join(re.split(r"[-_ ]+", key.replace(".", "")))
        if words in aliases or words in aliases.values():
            return aliases.get(words, words)
    if trait == "age" and (years := parse_range(key)):
        ends = years.low, years.high - 1
        return "-".join(format_label(end) if math.isfinite(end) else "xx" for end in ends)
    return key


def _normalize_labels[L: Label](trait: str, labels: Iterable[L]) -> dict[L, str]:
    """Return the key of each label. Beside `H` (hombre, homem), `M` does not mean male."""
    keys = {label: normalize_label(trait, label) for label in labels}
    if "h" in keys.values():
        keys |= {label: "m" for label in keys if label in ("m", "M")}
    return keys


def merge_aliases(trait: str, label_counts: Mapping[str, int]) -> dict[str, str]:
    """Map each spelling in `label_counts` to the most frequent spelling of the same label."""
    keys = _normalize_labels(trait, label_counts)
    rarest_first = sorted(label_counts, key=lambda label: (label_counts[label], label))
    spelling_by_key = {keys[label]: label for label in rarest_first}
    return {label: spelling_by_key[key] for label, key in keys.items()}


def match_labels[L: Label](trait: str, labels: Iterable[L], targets: Iterable[str]) -> dict[L, str]:
    """Map each of `labels` to the one of `targets` that it stands for, if there is one.

    In order of precedence, a target matches if it is identical, if it has the same
    `normalize_label` key, or if it is a range that contains the label. The label may be a number
    (`27` is in `25-34`) or a narrower range (`50-64` is in `50-xx`). Of two ranges that contain
    it, such as `10-20` and `20-30`, the one that starts later matches.
    """
    target_keys = _normalize_labels(trait, targets)
    target_by_key = {key: target for target, key in reversed(target_keys.items())}
    target_ranges = {target: span for target in target_keys if (span := parse_range(target))}
    matches = {}
    for label, key in _normalize_labels(trait, set(labels)).items():
        text = format_label(label)
        target = text if text in target_keys else target_by_key.get(key)
        if target is None and target_ranges:
            target = _find_containing_range(text, target_ranges)
        if target is not None:
            matches[label] = target
    return matches


def _find_containing_range(label: str, ranges: Mapping[str, Range]) -> str | None:
    span = parse_range(label)
    if re.fullmatch(_NUMBER, label):
        span = Range(float(label), math.nextafter(float(label), math.inf))
    if span is None:
        return None
    names = [name for name, (low, high) in ranges.items() if low <= span.low and span.high <= high]
    return max(names, key=ranges.__getitem__, default=None)


def parse_range(label: str) -> Range | None:
    """Return the range that `label` names, or None.

    `25-34` is `Range(25, 35)`, since a person is 34 until their 35th birthday. Open ranges are
    written as `65-xx`, `65+`, `65 or older`, `<35` or `under 35`.
    """
    text = _YEARS_UNIT.sub("", " ".join(label.casefold().split()))
    for pattern in _RANGE_PATTERNS:
        if match := pattern.fullmatch(text):
            ends = {name: float(end) for name, end in match.groupdict().items() if end}
            low, high = ends.get("low", -math.inf), ends.get("high", ends.get("last", math.inf) + 1)
            return Range(low, high) if low < high else None
    return None


def make_bin_labels(cut_points: Sequence[float]) -> list[str]:
    """Name the ranges between ascending `cut_points`: `<25`, `25-34` and `35+` for 25 and 35.

    A cut point belongs to the range above it. `match_labels` assigns numbers and narrower ranges
    to these labels.
    """
    inner_labels = [
        f"{format_label(low)}-{format_label(high - 1)}"
        if low >= 0 and low % 1 == high % 1 == 0
        else f"{format_label(low)} to <{format_label(high)}"
        for low, high in pairwise(cut_points)
    ]
    return [f"<{format_label(cut_points[0])}", *inner_labels, f"{format_label(cut_points[-1])}+"]


def is_id_or_free_text(labels: Iterable[Label]) -> bool:
    """Return whether a column is an id or free text, given one label for each labelled author.

    Such a column has text values, and more than seven classes with under two authors a class.
    """
    counts = Counter(labels)
    has_text = any(isinstance(label, str) for label in counts)
    return has_text and len(counts) > max(_MAX_UNCONDITIONAL_CLASS_COUNT, counts.total() / 2)
