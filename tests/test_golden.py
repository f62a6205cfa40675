"""Stored models depend on normalization, tokenization and hashing, so none may change unnoticed.

An intended change needs a new text setting or feature type: see docs/text.md.
"""

import json
import zlib

import pytest

from authorprof.text.features import FEATURE_EXTRACTORS
from authorprof.text.masks import format_masks
from authorprof.text.normalization import TextSettings
from authorprof.text.tokens import Tokens
from tests import golden
from tests.text.helpers import normalize_posts

TEXT = normalize_posts(
    [*golden.SHARED_POSTS, *(posts[1] for posts in golden.POSTS.values())], TextSettings()
)


@pytest.mark.parametrize("name", golden.list_bundled_models())
def test_bundled_model_matches_recorded_predictions(name):
    recorded = json.loads(golden.GOLDEN_PATH.read_bytes())[name]
    expected = {key: pytest.approx(values, abs=2e-4) for key, values in recorded.items()}
    assert golden.compute_predictions(name) == expected


def test_normalized_text_is_stable():
    assert format_masks(TEXT).splitlines()[:2] == [
        "[@user] #Made_Up2 [link] [link] 10:30, 3.5kg!!! :-) <3 ^_^",
        "OK ok & café… 👩🏽‍🚀 🇳🇱 ❤️ 😂😂",
    ]


def test_tokens_are_stable():
    tokens = Tokens([TEXT])
    words = map(tokens.folded_text.__getitem__, map(slice, tokens.starts, tokens.ends, strict=True))
    assert format_masks(" ".join(words)).split(" \n ")[:5] == [
        "[@user] #made_up2 [link] [link] 10:30 , 3.5kg !!! :-) <3 ^_^",
        "ok ok & café … 👩🏽‍🚀 🇳🇱 ❤️ 😂 😂",
        "رحت مع أختي السوق واشترينا قهوة وكتاب جديد",
        "i don't think it's my favourite colour , but mum loved it",
        "¿ vos sabés a qué hora empieza el partido ? ¡ qué quilombo !",
    ]


@pytest.mark.parametrize(
    ("feature_type", "checksum"),
    [
        ("word", 993370687),
        ("pair", 2099608960),
        ("piece", 3758625724),
        ("opening", 449714681),
        ("ending", 2308346891),
    ],
)
def test_feature_hashes_of_format_1_are_stable(feature_type, checksum):
    assert (
        zlib.crc32(FEATURE_EXTRACTORS[feature_type](Tokens([TEXT])).hashes.astype("<u8").tobytes())
        == checksum
    )
