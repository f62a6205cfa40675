"""Helpers that the tests of text processing share."""

from authorprof.text.masks import format_masks
from authorprof.text.normalization import DEFAULT_TEXT_SETTINGS, TextSettings, normalize_authors
from tests.golden import POSTS

POSTS_BY_LANGUAGE = POSTS | {
    "pl": [
        "Wczoraj wieczorem poszliśmy z siostrą do kina, ale film był bardzo nudny",
        "Jutro muszę wcześnie wstać, bo pociąg odjeżdża przed siódmą",
    ],
    "ja": [
        "昨日は友達と映画を見に行きましたが、とても面白かったです。明日は朝早く起きて、電車で仕事に行かなければなりません。週末は家でゆっくり休みたいと思います"
    ],
}
FORMAT_2_SETTINGS = TextSettings(plain_letters=True, pan_masks=True, word_masks=True)


def normalize_posts(posts, settings=DEFAULT_TEXT_SETTINGS):
    """Return the clean text of one author."""
    return normalize_authors([list(posts)], settings).texts[0]


def normalize_post(post, settings=DEFAULT_TEXT_SETTINGS):
    """Return the clean form of one post, with its masks spelled out."""
    return format_masks(normalize_posts([post], settings)).removesuffix("\n")
