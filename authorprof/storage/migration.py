"""Converts models of format 1 in memory as they are loaded. Their files are never changed.

Format 2 needs no conversion: `Model` has a field for its id hashes, and the text settings that it
lacks default to its behaviour.
"""

from typing import Any

import numpy as np

from authorprof._utils.arrays import NamedArrays, is_in_sorted
from authorprof.storage.model import Model
from authorprof.text.hashing import hash_strings

# Format 1 did not store these, because they were the same for every model.
_FORMAT_1_FEATURE_TYPES = ["word", "pair", "piece", "opening", "ending"]
_FORMAT_1_TEXT_SETTINGS = {"plain_letters": False, "pan_masks": True, "word_masks": False}

# The words and character n-grams of a model that learned PAN's masks as ordinary text.
_PAN_MASK_FEATURES = ["#url", "#user", "L#", "RL#", "URL#", "#URL#", "R#", "ER#", "SER#", "USER#"]


def migrate_manifest(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the parsed JSON `fields` with the keys added that their format lacks."""
    if fields["format"] != 1:
        return fields
    return fields | {
        "text": _FORMAT_1_TEXT_SETTINGS,
        "features": _FORMAT_1_FEATURE_TYPES if fields["method"] == "ensemble" else [],
        "parts": [head_group | {"general": True} for head_group in fields["parts"]],
    }


def migrate_text_settings(format_version: int, model: Model) -> Model:
    """Format 1 misread `#URL#` as a word. Mask it, unless `model` has learned it as a feature."""
    if format_version != 1:
        return model
    has_mask_features = is_in_sorted(model.vocabulary, hash_strings(_PAN_MASK_FEATURES)).any()
    text_settings = model.text_settings._replace(pan_masks=not has_mask_features)
    return model._replace(text_settings=text_settings)


def migrate_head_arrays(format_version: int, method: str, arrays: NamedArrays) -> NamedArrays:
    """Return the `arrays` of one head group in the layout that `method` reads."""
    if format_version != 1 or method != "ensemble":
        return arrays
    # Format 1 had one expert with a score column per class. It serves as both experts.
    expert = {name: arrays[name] for name in ("slopes", "offsets", "tempering")}
    expert["mixing"] = np.eye(arrays["word"].shape[1])
    return arrays | {name: np.stack([array, array]) for name, array in expert.items()}
