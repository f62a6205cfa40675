"""The settings of the ensemble."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from authorprof._utils.arrays import BoolArray
from authorprof._utils.formatting import format_list
from authorprof.methods.fitting.settings import (
    SettingError,
    WeightedSettings,
    make_choice_setting,
    make_minimum_setting,
    make_positive_setting,
    make_setting,
)
from authorprof.methods.fitting.skipgram import SkipGramSettings

VARIANCE_FACTORS = {
    "word": 1.0,
    "pair": 0.8,
    "piece": 0.6,
    "opening": 0.6,
    "ending": 0.7,
    "shape": 0.5,
}
"""The feature types whose weights are learned, with factors on the ridge's prior variance."""


def _make_feature_type_setting(default: str) -> Any:
    return make_setting(
        default,
        f"word and any of {', '.join(list(VARIANCE_FACTORS)[1:])}, joined by +",
        lambda text: {"word"} <= set(text.split("+")) <= VARIANCE_FACTORS.keys(),
    )


@dataclass(kw_only=True, eq=False)
class EnsembleSettings(WeightedSettings, SkipGramSettings):
    """The defaults suit any corpus from a few dozen authors upwards.

    A skip-gram model is trained only if one of its settings is changed.
    """

    method = "ensemble"
    fit_only = (
        *("C", "inner_folds", "ordinal", "balanced", "in_domain", "neutral_domains"),
        *("out_of_domain_types", "out_of_domain_confidence", "out_of_domain_slope"),
        *("embedding_share", "term_share", "exclusivity_share", "shape_share", "topic_penalty"),
        "statement_exponent",
    )

    features: int = make_minimum_setting(1, 150_000)
    """The maximum number of features of each type. The most widely used are kept."""
    feature_types: str = _make_feature_type_setting("word+pair+piece")
    """The feature types to learn weights for."""
    C: float = make_positive_setting(1.0)
    """Divides the penalties of the ridge regressions."""
    inner_folds: int = make_minimum_setting(2, 4)
    """The number of folds for stacking and calibration. It is doubled for a small corpus."""
    ordinal: bool = make_choice_setting(True, False)
    """Whether labels that are all ranges, such as age groups, are learned as one quantity."""
    in_domain: str = make_setting("largest", "largest, all, none or a pattern", bool, convert=str)
    """The domains of the in-domain expert: a keyword, or a pattern for `match_domains`."""
    neutral_domains: str = make_setting("none", "none or a pattern", bool, convert=str)
    """Domains without the trait, whose authors are assumed to have the prior class frequencies."""
    out_of_domain_types: str = _make_feature_type_setting("word+pair")
    """Those of `feature_types` that the out-of-domain expert uses. 4-grams mostly encode topic."""
    out_of_domain_confidence: float = make_positive_setting(1.0)
    """A factor on that expert's calibrated slopes and offsets."""
    out_of_domain_slope: float = make_minimum_setting(0, 0.0)
    """If not 0, that expert's slope for long texts, for domains that are too few to fit it."""
    embedding_share: float = make_minimum_setting(0, 0.8)
    term_share: float = make_minimum_setting(0, 0.3)
    exclusivity_share: float = make_minimum_setting(0, 0.0)
    shape_share: float = make_minimum_setting(0, 0.0)
    """The weights of that expert's other learners, relative to its ridge."""
    topic_penalty: float = make_minimum_setting(0, 0.05)
    """For classes, that embedding's penalty on the directions in which authors differ most."""
    statement_exponent: float = make_minimum_setting(0, 0.0)
    """See `StatementModel.length_exponent`."""


def match_domains(settings: EnsembleSettings, name: str, domain_names: Sequence[str]) -> BoolArray:
    """Return which of `domain_names` the setting `name` selects.

    Its value is "none", or shell-style patterns that are separated by `|`.
    """
    value = getattr(settings, name)
    is_selected = np.zeros(len(domain_names), bool)
    for pattern in value.split("|") if value != "none" else ():
        matches = [fnmatchcase(domain_name, pattern) for domain_name in domain_names]
        if not any(matches):
            raise SettingError(
                f"{name}={pattern!r} matches none of the domains: {format_list(domain_names)}"
            )
        is_selected |= matches
    return is_selected
