"""Other estimators of a prevalence from the same probabilities, as baselines for `shares`."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from authorprof._utils.arrays import FloatArray, IntArray

type Quantifier = Callable[[FloatArray], float]
"""Maps (n_authors, 2) probabilities to the prevalence of the first class."""
type ValidationData = tuple[FloatArray, IntArray]
"""Out-of-fold probabilities, and the true class indices."""

_METHODS_WITH_VALIDATION = ("ACC", "PACC", "HDy", "DMy", "KDEyML")


class _IdentityClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose input is its probabilities."""

    def fit(self, probabilities: FloatArray, class_indices: IntArray) -> Self:
        self.classes_ = np.unique(class_indices)
        return self

    def predict_proba(self, probabilities: FloatArray) -> FloatArray:
        return probabilities

    def predict(self, probabilities: FloatArray) -> Any:
        return probabilities.argmax(axis=1)


def fit_quantifiers(full_texts: ValidationData, cut_texts: ValidationData) -> dict[str, Quantifier]:
    """Return label counting, and QuaPy's standard methods if it is installed.

    They are fitted on the training authors' `full_texts`, as QuaPy does by default, and on
    `cut_texts`, which have the population's number of posts.
    """
    quantifiers: dict[str, Quantifier] = {
        "counting labels": lambda probabilities: float(np.mean(probabilities[:, 0] > 0.5))
    }
    if find_spec("quapy"):
        quantifiers["QuaPy EMQ"] = _fit_quapy_method("EMQ", full_texts)
        for suffix, data in (("", full_texts), (", on cut texts", cut_texts)):
            for name in _METHODS_WITH_VALIDATION:
                quantifiers[f"QuaPy {name}{suffix}"] = _fit_quapy_method(name, data, val_split=data)
    return quantifiers


def _fit_quapy_method(name: str, data: ValidationData, **options: Any) -> Quantifier:
    from quapy.method import aggregative

    classifier = _IdentityClassifier().fit(*data)
    method = getattr(aggregative, name)(classifier, fit_classifier=False, **options)
    return partial(_predict_first_class, method.fit(*data))


def _predict_first_class(method: Any, probabilities: FloatArray) -> float:
    return float(method.predict(probabilities)[0])
