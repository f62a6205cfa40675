"""Training and cross-validation. Everything here requires the `train` extra."""

from importlib.util import find_spec

from authorprof.errors import require_extra

if not find_spec("sklearn"):  # importing it would take as long as training SPI
    with require_extra("train"):
        import sklearn  # noqa: F401
