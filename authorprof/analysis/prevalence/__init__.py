"""Class prevalence in a population, corrected for the model's errors, with intervals."""

from authorprof.analysis.prevalence.api import shares
from authorprof.analysis.prevalence.results import Difference, Share, Shares

__all__ = ["Difference", "Share", "Shares", "shares"]
