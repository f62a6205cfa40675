"""The profiling methods. Each has a module `model` for prediction, and `train` for training."""

from importlib import import_module
from typing import TYPE_CHECKING

from authorprof.storage.model import DEFAULT_METHOD, Model

if TYPE_CHECKING:
    from authorprof.methods.base import Method

# A module is imported only when a model needs it.
_CLASS_PATHS = {
    DEFAULT_METHOD: ("ensemble.model", "Ensemble"),
    "de-svm": ("de_svm.model", "DeSvm"),
    "spi": ("spi.model", "Spi"),
}
METHODS = tuple(_CLASS_PATHS)
"""The names of the methods, with the default first."""


def create_predictor(model: Model) -> Method:
    """Return the `Method` that computes the predictions of `model`."""
    module_name, class_name = _CLASS_PATHS[model.method]
    predictor: Method = getattr(import_module(f"{__name__}.{module_name}"), class_name)(model)
    return predictor
