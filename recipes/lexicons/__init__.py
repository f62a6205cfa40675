"""The lexicons of the bundled models: the TOML files in this directory, and a gazetteer."""

from functools import cache
from pathlib import Path

from authorprof.methods.ensemble.lexicon import Lexicon


@cache
def load_lexicon(name: str) -> Lexicon:
    """Read the file `name`.toml in this directory."""
    return Lexicon.read(Path(__file__).with_name(f"{name}.toml"))
