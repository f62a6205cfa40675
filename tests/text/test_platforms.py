"""Notices in place of a post are left out. The notices are real; all other text is made up."""

import pytest

from authorprof.text.normalization import DEFAULT_TEXT_SETTINGS, TextSettings, normalize_authors
from authorprof.text.platforms import load_platform_data
from tests.text.helpers import normalize_post

REDACT = "This post was mass deleted and anonymized with"


@pytest.mark.parametrize("settings", [DEFAULT_TEXT_SETTINGS, TextSettings()])
@pytest.mark.parametrize(
    "notice",
    [
        "<Media omitted>",
        "&lt;Multimedia omitido&gt;\n",
        "\u200eimage omitted",
        "\u200e<attached: 00000012-PHOTO-2025-03-03-10-02-11.jpg>",
        "notes.pdf • \u200e3 pages \u200edocument omitted",
        "IMG-20250303-WA0001.jpg (file attached)",
        "\u200eThis message was deleted.",
        "location: https://example.org/?q=1.5,2.5",
        "Messages and calls are end-to-end encrypted. No one outside of this chat, not even "
        "WhatsApp, can read or listen to them. Tap to learn more.",
        f"marble lantern otter\n\n*{REDACT} [Redact](https://redact.dev/home)*",
        f'<p>marble lantern</p><p><em>{REDACT} <a href="https://redact.dev">Redact</a></em></p>',
        "kettle meadow -- mass edited with redact.dev",
        "@made_up's account is temporarily unavailable because it violates the Twitter Media "
        "Policy. Learn more.",
        "This Tweet from @made_up has been withheld in Germany based on local law(s). Learn more.",
        "<@U012> has joined the channel",
        "[removed]",
    ],
)
def test_notice_is_removed_for_every_model(notice, settings):
    batch = normalize_authors([[notice], ["the violin", notice]], settings)
    assert batch.texts == ["", "the violin\n"]
    assert batch.post_counts.tolist() == [0, 1]
    assert batch.removed_counts == {"notice": 2}


def test_every_listed_notice_is_recognized():
    notices = load_platform_data()["notices"]
    posts = [
        template.replace("{link}", "https://example.org").replace("{}", "xyz")
        for template in notices["posts"] + notices["tags"]
    ]
    assert [post for post in posts if normalize_post(post)] == []


def test_text_beside_notice_tag_is_kept():
    assert normalize_post("<Media omitted>\nour cat <This message was edited>") == "our cat"


@pytest.mark.parametrize("post", ["why does it say This message was deleted", "the image omitted"])
def test_mention_of_notice_is_kept(post):
    assert normalize_post(post) == post
