"""The origin of a result, from which it can be cited and reproduced."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from authorprof import __version__


@dataclass(frozen=True)
class Provenance:
    """The header of every JSON result, and the footer of every page.

    Args:
        input: A path or a list of paths for each role, such as `truth`. Empty roles are left out.
        model: The model that predicted or the method that was trained, if any.
        settings: The options and settings that affect the result.
        seed: The random seed, if any was used.
    """

    input: Mapping[str, Any]
    model: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the keys with which a JSON result starts. Paths become strings."""
        record = {
            "version": __version__,
            "model": self.model,
            "input": {role: paths for role, paths in self.input.items() if paths},
            "settings": dict(self.settings),
            "seed": self.seed,
        }
        return dict(json.loads(json.dumps(record, default=os.fspath)))

    def format_fields(self) -> dict[str, str]:
        """Return the fields that apply as text, by name, for the footer of a page."""
        record = self.to_dict()
        fields = {"version": f"authorprof {__version__}", "model": self.model, **record["input"]}
        fields |= {"settings": _format_settings(record["settings"]) or None, "seed": self.seed}
        return {name: _format_value(value) for name, value in fields.items() if value is not None}


def _format_settings(settings: Mapping[str, Any]) -> str:
    return "; ".join(
        f"{name}={_format_value(value)}"
        for name, value in settings.items()
        if value not in (None, [])
    )


def _format_value(value: object) -> str:
    if isinstance(value, dict):
        return f"({_format_settings(value)})"
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
