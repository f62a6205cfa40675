"""Author profiling for the PAN shared tasks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from authorprof.analysis.keywords import find_keywords as find_keywords
    from authorprof.analysis.prevalence import shares as shares
    from authorprof.analysis.sampling import sample_authors as sample_authors
    from authorprof.batch.predict import predict_table as predict_table
    from authorprof.errors import AuthorprofError as AuthorprofError
    from authorprof.estimators import DeSvmClassifier as DeSvmClassifier
    from authorprof.estimators import DocumentEmbeddings as DocumentEmbeddings
    from authorprof.estimators import EnsembleClassifier as EnsembleClassifier
    from authorprof.estimators import SpiClassifier as SpiClassifier
    from authorprof.evaluation import evaluate as evaluate
    from authorprof.io.inputs import read_pan as read_pan
    from authorprof.profiler import Profiler as Profiler
    from authorprof.records import Author as Author
    from authorprof.training.crossval import cross_validate as cross_validate
    from authorprof.training.dataset import HeadSpec as HeadSpec
    from authorprof.training.train import train as train

__version__ = "0.3.0"

# Public names are imported lazily, so that the command starts quickly and needs no extra.
_MODULES = {
    "Profiler": "profiler",
    "Author": "records",
    "read_pan": "io.inputs",
    "predict_table": "batch.predict",
    "shares": "analysis.prevalence",
    "sample_authors": "analysis.sampling",
    "find_keywords": "analysis.keywords",
    "train": "training.train",
    "cross_validate": "training.crossval",
    "HeadSpec": "training.dataset",
    "evaluate": "evaluation",
    "AuthorprofError": "errors",
    "EnsembleClassifier": "estimators",
    "DeSvmClassifier": "estimators",
    "SpiClassifier": "estimators",
    "DocumentEmbeddings": "estimators",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
