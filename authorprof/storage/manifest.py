"""The JSON file that describes a model. This module alone knows its keys; see docs/models.md."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from authorprof.errors import NewerModelError, wrap_load_errors
from authorprof.storage.migration import migrate_manifest
from authorprof.storage.model import HeadGroup, Model, Trait
from authorprof.text.features import FEATURE_EXTRACTORS
from authorprof.text.normalization import TextSettings

FORMAT_VERSION = 3
MANIFEST_NAME = "manifest.json"

_TEXT_SETTING_KEYS = (
    "plain_letters",
    "pan_masks",
    "word_masks",
    "keep_quotes",
    "plain_markup",
    "digit_masks",
)


@dataclass(frozen=True)
class Manifest:
    """Everything about a stored model except its arrays."""

    format_version: int
    """The format of the files on disk. The other fields are migrated to the current one."""
    lang: str
    method: str
    settings: Mapping[str, Any]
    text_settings: Mapping[str, Any]
    """The stored text settings by key. An absent key has the default of `TextSettings`."""
    feature_types: tuple[str, ...]
    archive_name: str
    head_groups: tuple[HeadGroup, ...]
    """Their `arrays` are not part of the manifest."""

    @classmethod
    def from_model(cls, model: Model, archive_name: str = "") -> Self:
        return cls(
            FORMAT_VERSION,
            model.lang,
            model.method,
            model.settings,
            {key: getattr(model.text_settings, key) for key in _TEXT_SETTING_KEYS},
            model.feature_types,
            archive_name,
            model.head_groups,
        )

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        return cls(
            format_version=fields["format"],
            lang=str(fields["lang"]),
            method=str(fields["method"]),
            settings=dict(fields["settings"]),
            text_settings=dict(fields["text"]),
            feature_types=tuple(fields["features"]),
            archive_name=fields["arrays"],
            head_groups=tuple(map(_parse_head_group, fields["parts"])),
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": self.format_version,
            "lang": self.lang,
            "method": self.method,
            "settings": dict(self.settings),
            "text": dict(self.text_settings),
            "features": list(self.feature_types),
            "arrays": self.archive_name,
            "parts": list(map(_serialize_head_group, self.head_groups)),
        }

    def encode(self) -> bytes:
        """Return the content of the manifest file."""
        return (json.dumps(self.to_dict(), indent=1) + "\n").encode()

    def encode_array_description(self) -> bytes:
        """Return the fields that give the arrays their meaning, which their file name hashes."""
        traits = [list(map(_serialize_trait, group.traits)) for group in self.head_groups]
        return json.dumps([dict(self.settings), traits], sort_keys=True).encode()

    def list_trait_names(self) -> list[str]:
        names = (trait.name for group in self.head_groups for trait in group.traits)
        return list(dict.fromkeys(names))

    def get_text_settings(self) -> TextSettings:
        return TextSettings(**self.text_settings)

    def check_supported(self, model_directory: Path) -> None:
        """Raise `NewerModelError` for a feature type or text setting that this version lacks."""
        for feature_type in self.feature_types:
            if feature_type not in FEATURE_EXTRACTORS:
                raise NewerModelError(model_directory, f"the feature type {feature_type!r}")
        for key, value in self.text_settings.items():
            if key not in _TEXT_SETTING_KEYS or not isinstance(value, bool):
                raise NewerModelError(model_directory, f"the text setting {key}={value!r}")


def read_manifest(model_directory: Path) -> Manifest:
    """Read the manifest in `model_directory`, of the current format or an earlier one."""
    path = model_directory / MANIFEST_NAME
    with wrap_load_errors(path):
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT_VERSION:
            raise NewerModelError(model_directory, f"format {fields['format']}")
        return Manifest.from_dict(migrate_manifest(fields))


def _parse_head_group(fields: Mapping[str, Any]) -> HeadGroup:
    return HeadGroup(
        traits=tuple(
            Trait(trait["name"], tuple(trait["labels"]), tuple(trait["prior"]))
            for trait in fields["traits"]
        ),
        editions=tuple(map(int, fields["editions"])),
        corpora=tuple(fields["corpora"]),
        author_count=fields["authors"],
        arrays={},
        is_default=fields["general"],
    )


def _serialize_head_group(head_group: HeadGroup) -> dict[str, Any]:
    return {
        "traits": list(map(_serialize_trait, head_group.traits)),
        "editions": list(head_group.editions),
        "corpora": list(head_group.corpora),
        "authors": head_group.author_count,
        "general": head_group.is_default,
    }


def _serialize_trait(trait: Trait) -> dict[str, Any]:
    return {"name": trait.name, "labels": list(trait.labels), "prior": list(trait.prior)}
