"""Loads `platforms.toml`, and recognizes the notices that platforms write in place of a post."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from authorprof.text.masks import LINK_MASK

_SUFFIX_LENGTH = 6
_MAX_WILDCARD_LENGTH = 300


@cache
def load_platform_data() -> dict[str, Any]:
    """Return the contents of `platforms.toml`. The result is shared and must not be modified."""
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def find_notices(posts: Sequence[str]) -> list[int]:
    """Return the indices of the clean `posts` that consist of a notice."""
    templates_by_suffix = _group_notices_by_suffix()
    return [
        index
        for index, post in enumerate(posts)
        if post[-_SUFFIX_LENGTH:] in templates_by_suffix
        and _compile_templates(templates_by_suffix[post[-_SUFFIX_LENGTH:]]).fullmatch(post)
    ]


def remove_notice_tags(post: str) -> str:
    """Remove the notices in angle brackets, which may stand beside the author's text."""
    if "<" not in post:
        return post
    return _compile_templates(tuple(load_platform_data()["notices"]["tags"])).sub("", post)


@cache
def _group_notices_by_suffix() -> dict[str, tuple[str, ...]]:
    """Index the templates by their last characters, so that most posts need one hash lookup."""
    templates_by_suffix: dict[str, tuple[str, ...]] = {}
    for template in load_platform_data()["notices"]["posts"]:
        template = template.replace("{link}", LINK_MASK)
        suffix = template[-_SUFFIX_LENGTH:]
        templates_by_suffix[suffix] = (*templates_by_suffix.get(suffix, ()), template)
    return templates_by_suffix


@cache
def _compile_templates(templates: tuple[str, ...]) -> re.Pattern[str]:
    wildcard = f".{{0,{_MAX_WILDCARD_LENGTH}}}?"
    patterns = (wildcard.join(map(re.escape, template.split("{}"))) for template in templates)
    return re.compile("|".join(patterns))
