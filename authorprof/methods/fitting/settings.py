"""Declares and parses the settings that `--set`, `--grid`, `train` and the estimators accept."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, NamedTuple, Self

from authorprof.errors import AuthorprofError


class SettingError(AuthorprofError):
    """An unknown setting or an invalid value. The command line reports it as a usage error."""


class _Constraint(NamedTuple):
    requirement: str
    is_valid: Callable[[Any], bool]
    convert: Callable[[Any], Any] | None


def make_setting(
    default: Any,
    requirement: str,
    is_valid: Callable[[Any], bool],
    convert: Callable[[Any], Any] | None = None,
) -> Any:
    """Return the dataclass field of a setting.

    Args:
        default: The default value.
        requirement: Completes the error message "NAME must be ...".
        is_valid: Tests a converted value.
        convert: Converts the user's value, which may be text, or raises `ValueError`. By default,
            the value is converted to the type of `default`.
    """
    constraint = _Constraint(requirement, is_valid, convert)
    return field(default=default, metadata={"constraint": constraint})


def make_minimum_setting(minimum: float, default: Any) -> Any:
    return make_setting(default, f"at least {minimum}", lambda value: value >= minimum)


def make_positive_setting(default: float) -> Any:
    return make_setting(default, "above 0", lambda value: value > 0)


def make_choice_setting(*choices: Any) -> Any:
    """Return a setting that takes one of `choices`, the first by default."""
    return make_setting(choices[0], " or ".join(map(str, choices)), choices.__contains__)


@dataclass(kw_only=True, eq=False)
class Settings:
    """A method's settings are the fields of a subclass, each declared with `make_setting`.

    The field names are public: users type them, and manifests store them. Instances compare by
    identity, because the estimators inherit their parameters from these classes.
    """

    method: ClassVar[str]
    fit_only: ClassVar[tuple[str, ...]] = ()
    """The names of the settings that do not affect the features."""
    max_class_count: ClassVar[int | None] = None
    """The most classes of a trait that the method can learn, if it has a limit."""

    @classmethod
    def parse(cls, changes: Mapping[str, Any]) -> Self:
        """Return the default settings with `changes`."""
        return cls().with_changes(changes)

    def with_changes(self, changes: Mapping[str, Any]) -> Self:
        """Return a copy with `changes`, whose values are validated and may be given as text."""
        fields_by_name = {setting.name: setting for setting in fields(self)}
        values = {}
        for name, value in changes.items():
            if name not in fields_by_name:
                raise SettingError(
                    f"{self.method} has no setting {name!r}, only {', '.join(fields_by_name)}"
                )
            setting = fields_by_name[name]
            values[name] = _parse_value(
                name, value, type(setting.default), setting.metadata["constraint"]
            )
        return replace(self, **values)

    def to_dict(self) -> dict[str, Any]:
        return {setting.name: getattr(self, setting.name) for setting in fields(self)}

    def is_feature_setting(self, name: str) -> bool:
        return name != "balanced" and name not in self.fit_only

    def get_feature_signature(self) -> str:
        """Return a string that is equal for settings that can share their features."""
        return repr([item for item in self.to_dict().items() if self.is_feature_setting(item[0])])

    def is_balanced(self) -> bool:
        """Return whether all classes of a trait get the same total weight."""
        return False


@dataclass(kw_only=True, eq=False)
class WeightedSettings(Settings):
    """The settings of a method that uses `TrainingSet.sample_weight`."""

    balanced: bool = make_choice_setting(False, True)

    def is_balanced(self) -> bool:
        return self.balanced


def parse_flag(name: str, value: Any) -> bool:
    """Return `value`, which is a boolean or its text, as the boolean setting `name`."""
    return bool(_parse_value(name, value, bool, _Constraint("False or True", lambda _: True, None)))


def _parse_value(name: str, value: Any, value_type: Any, constraint: _Constraint) -> Any:
    requirement, text = constraint.requirement, str(value).strip().lower()
    try:
        if constraint.convert:
            parsed = constraint.convert(value)
        else:
            parsed = (
                {"true": True, "false": False}[text] if value_type is bool else value_type(text)
            )
        if constraint.is_valid(parsed) and parsed != math.inf:
            return parsed
    except KeyError, ValueError:
        if not constraint.convert:
            requirement = {int: "an integer, ", float: "a number, "}.get(
                value_type, ""
            ) + requirement
    raise SettingError(f"{name} must be {requirement}, not {value!r}")
