"""Reposts, quotations and signatures are left out. All text is made up."""

import pytest

from authorprof.text.normalization import normalize_authors
from authorprof.text.quotations import REPOST_MARK
from tests.text.helpers import FORMAT_2_SETTINGS, normalize_post, normalize_posts
from tests.timeouts import run_with_timeout

REPLY = "I’m baking cookies: 2 trays"
QUOTED = "My wife says the shed has to go"
ADDRESS = "Sam Doe <sam@example.org>"

ATTRIBUTIONS = [
    f"On Mon, 3 Mar 2025, {ADDRESS} wrote:",
    f"On Mon, Mar 3, 2025 at 10:02\u202fAM {ADDRESS} wrote:",
    f"On Mon, Mar 3, 2025 at 10:02 AM {ADDRESS}\nwrote:",
    "On Mon, Mar 3, 2025 at 10:02 AM Sam Doe <\nsam@example.org> wrote:",
    "On 3/3/25 10:02, Sam Doe wrote:",
    "El lun, 3 mar 2025 a las 10:02, Sam Doe (<sam@example.org>)\nescribió:",
    f"Em seg., 3 de mar. de 2025 às 10:02, {ADDRESS} escreveu:",
    f"Il giorno lun 3 mar 2025 alle ore 10:02 {ADDRESS} ha scritto:",
    f"Op ma 3 mrt 2025 om 10:02 schreef {ADDRESS}:",
    f"Op 3 mrt. 2025 om 10:02 heeft {ADDRESS} het volgende geschreven:",
    f"\u202bفي الاثنين، 3 مارس 2025 في 10:02 تمت كتابة ما يلي بواسطة \u202a{ADDRESS}\u202c:\u202c",
    f"في ٣ مارس ٢٠٢٥، كتب {ADDRESS}:",
    f"Le lun. 3 mars 2025 à 10:02, {ADDRESS} a écrit\xa0:",
]
HEADER_BLOCKS = [
    ("From", "Sent", "To", "Subject"),
    ("From", "Date", "To", "Subject"),
    ("*From", "*Sent", "*To", "*Subject"),
    ("De", "Enviado el", "Para", "Asunto"),
    ("De", "Enviada em", "Para", "Assunto"),
    ("Da", "Inviato", "A", "Oggetto"),
    ("Van", "Verzonden", "Aan", "Onderwerp"),
    ("من", "تم الإرسال", "إلى", "الموضوع"),
]


def assert_only_reply_remains(posts, kind):
    batch = normalize_authors([posts])
    assert batch.texts == [f"{REPLY}\n"]
    assert batch.post_counts.tolist() == [1]
    assert batch.removed_counts == {kind: 1}
    assert "shed" in normalize_posts(posts, FORMAT_2_SETTINGS)


@pytest.mark.parametrize(
    "prefix",
    ["RT @sam: ", "RT @sam:", "rt @sam: ", "MT @sam: ", "RT @sam ", "RT: @sam ", 'RT "@sam: ']
    + ["RT @sam@example.org: ", "RT #USER#: ", "RT @sam: RT @kim: ", "“@sam: ", REPOST_MARK],
)
def test_repost_is_removed(prefix):
    assert_only_reply_remains([REPLY, f"{prefix}{QUOTED}\nand so do I"], "repost")


@pytest.mark.parametrize(
    "post",
    [
        f"{REPLY} RT @sam: {QUOTED}",
        f"{REPLY}\nRT @sam {QUOTED}",
        f'"@sam: "{QUOTED}"" {REPLY}',
        f'"@sam: "@kim: "@jo: {QUOTED}" no" yes" {REPLY}',
        f"{REPLY} “@sam: {QUOTED}”",
    ],
)
def test_comment_on_repost_is_kept(post):
    assert_only_reply_remains([post], "repost")


def test_marked_repost_is_removed_whatever_it_contains():
    assert_only_reply_remains([REPLY, f"{REPOST_MARK}Sam wrote:\n> no\n{QUOTED}"], "repost")


def test_marked_repost_is_ordinary_text_if_quotes_are_kept():
    assert normalize_post(REPOST_MARK + QUOTED, FORMAT_2_SETTINGS) == QUOTED


@pytest.mark.parametrize(
    "post",
    [
        f"> {QUOTED}\n\n{REPLY}",
        f">{QUOTED}\n{REPLY}",
        f">>> As a dad\n{QUOTED}\n\n{REPLY}",
        f">>> {QUOTED}\n>> no\n{REPLY}",
        f"> {QUOTED} NEWLINE NEWLINE {REPLY}",
        f">3 sheds\n{REPLY}",
        f"&gt; &gt; {QUOTED}\n&gt;\n&gt; {QUOTED}\n\n{REPLY}",
        f"&amp;gt; {QUOTED}\r\n\r\n{REPLY}",
        f"{REPLY}\n  >>> <@U012> {QUOTED}",
        f"I’m baking\n> {QUOTED}\ncookies: 2 trays\n> {QUOTED}",
        rf"\u003e {QUOTED}\n\n{REPLY}",
        f"&gt; {QUOTED}<p>{REPLY}",
        f"Sam Doe wrote:\n> {QUOTED}\n{REPLY}",
        f"2025-03-03 10:02 GMT+01:00 {ADDRESS}:\n\n> {QUOTED}\n{REPLY}",
        f"<blockquote>{QUOTED}</blockquote><p>{REPLY}</p>",
        f'<BLOCKQUOTE cite="x"><blockquote>a</blockquote>{QUOTED}</BLOCKQUOTE>{REPLY}',
        f"&lt;blockquote&gt;{QUOTED}&lt;/blockquote&gt;{REPLY}",
        f"{REPLY}<blockquote class='truncated'>{QUOTED}",
        f'<div>{REPLY}</div><div class="gmail_quote"><div>Sam:</div><div>{QUOTED}</div></div>',
        f'<aside class="quote"><div>sam:</div><blockquote>{QUOTED}</blockquote></aside>{REPLY}',
        f"{REPLY}<br>{ATTRIBUTIONS[0]}<blockquote>{QUOTED}</blockquote>",
        f"[quote]{QUOTED}[/quote]{REPLY}",
        f'[QUOTE="sam, post: 1"][quote=kim;2]a[/quote]{QUOTED}[/QUOTE]\n{REPLY}',
        f"[quote author=sam date=1]{QUOTED}[/quote] {REPLY} [quote:1a]b[/quote:1a]",
        f"{REPLY}\n[quote]{QUOTED}",
        f"{REPLY}\n\n-----Original Message-----\nFrom: Sam\n\n{QUOTED}",
        f"{REPLY} ----- Mensaje original ----- {QUOTED}",
        f"{REPLY}\n---------- Forwarded message ---------\n{QUOTED}",
        f"{REPLY}\n\nBegin forwarded message:\n\n{QUOTED}",
        f"{REPLY} {ATTRIBUTIONS[1]} > {QUOTED}",
        f"<p>{REPLY}</p><hr><b>From:</b> Sam<br><b>Sent:</b> today<br><b>To:</b> Ana<p>{QUOTED}",
    ],
)
def test_quotation_is_removed(post):
    assert_only_reply_remains([post], "quotation")


def test_post_of_one_quoted_line_is_removed():
    assert_only_reply_remains([f"> {QUOTED}", REPLY], "quotation")


@pytest.mark.parametrize("attribution", ATTRIBUTIONS, ids=ascii)
def test_mail_reply_loses_attribution_and_quotation(attribution):
    top_posted = f"{REPLY}\n\n{attribution}\n\n> {QUOTED}\n>\n"
    assert_only_reply_remains([top_posted], "quotation")
    assert_only_reply_remains([top_posted.replace("\n", "\r\n")], "quotation")
    assert_only_reply_remains([f"{attribution}\n> {QUOTED}\n\n{REPLY}"], "quotation")
    assert_only_reply_remains([f"{REPLY}\n{attribution}\n{QUOTED}"], "quotation")


@pytest.mark.parametrize("separator", ["", "_" * 32 + "\r\n"])
@pytest.mark.parametrize("labels", HEADER_BLOCKS, ids=ascii)
def test_outlook_reply_is_truncated_at_header_block(labels, separator):
    headers = "".join(f"{label}: value\r\n" for label in labels)
    assert_only_reply_remains([f"{REPLY}\r\n\r\n{separator}{headers}\r\n{QUOTED}"], "quotation")


@pytest.mark.parametrize(
    "signature",
    [
        f"\n-- \n{QUOTED}\nSam",
        f"\r\n--\r\n{QUOTED}",
        f"<br>--&nbsp;<br>{QUOTED}",
        f"\n_________________\n{QUOTED}",
        "\n\nSent from my iPhone in the shed",
        "\nSent from my SM-1 using Tapatalk shed",
        "\nEnviado desde mi Samsung shed\n",
    ],
)
def test_signature_is_removed(signature):
    assert_only_reply_remains([REPLY + signature], "signature")


@pytest.mark.parametrize(
    "post",
    [
        *[">_<", ">.< oops", "oh no\n>:(", ">.> sure", "><", ">///< stop", ">w<"],
        *["a > b", "x\n>= 3", ">15 cents, sorry", ">>>>>> look at this", "pizza >>> salad"],
        *[
            "Please RT @sam we need it",
            "thanks for the RT @sam",
            "ART @sam: see you",
            "RT if you do",
        ],
        'she said "hi" to @sam: twice',
        "use the [quote] tag",
        "On 3 March 2025 I wrote:\nthe first chapter",
        "From: here\nTo: there",
        "From: ana\nDate: today\nSubject: cookies\n\nthe raw message",
        "one -- two\nthree",
        "a chapter\n--\n" + "another chapter " * 30,
        "hi\nSent from work because my phone died",
        '<div class="comment no-signature has-quote">the card</div>',
        "the card\nSent from my heart",
        "ذهبت في 3 مارس 2025 إلى السوق:\nاشتريت الخبز",
    ],
)
def test_authors_text_is_kept(post):
    batch = normalize_authors([[post]])
    assert batch.texts == [normalize_posts([post], FORMAT_2_SETTINGS)]
    assert not batch.removed_counts


def test_quotation_marks_after_quoted_tweet_are_kept():
    assert normalize_post('"@sam: thanks" and I said "wow"') == 'and I said "wow"'


def test_sentence_before_quotation_is_kept():
    post = f"I loved what my sister wrote:\n> {QUOTED}"
    assert normalize_post(post) == "I loved what my sister wrote:"


@pytest.mark.parametrize(
    "fragment",
    [
        *["the RT @a ", '"@a: ', '"@a', "[quote]", "[quote]a[/quote]", "[quote=", "<blockquote>"],
        *["<div class=", "<div>", ">", "> a\n", "a:\n> b\n", "On 1 2025 ", "On 1 2025 wrote:\n"],
        *[
            "On 1 2025 wrote:\n>\n",
            ": ",
            ":\n",
            ":" + " " * 50,
            "\n",
            "-",
            "_",
            "\n--\n",
            "From: a\n",
        ],
        *["From: a\nTo: b\nCc: c\n", "--Original Message", "\nSent from ", "_____\n", "*", "<a@"],
    ],
    ids=ascii,
)
def test_time_is_linear(fragment):
    post = "a: b\n" + fragment * (300_000 // len(fragment)) + "\n> c"
    assert run_with_timeout(normalize_posts, [post, "end"]).endswith("end\n")
