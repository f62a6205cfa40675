"""HTML, Markdown, BBCode and Slack's markup become plain text. All text is made up."""

import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from authorprof.text.markup import strip_html, strip_lightweight_markup
from tests.text.helpers import FORMAT_2_SETTINGS, normalize_post
from tests.timeouts import run_with_timeout

LINK = (
    '<a href="http://example.org/1" dir="ltr" ><span class="tco-ellipsis"></span>'
    '<span class="invisible">http://</span><span class="js-display-url">example.org/lo</span>'
    '<span class="invisible">ng</span><span class="tco-ellipsis">'
    '<span class="invisible">&nbsp;</span>…</span></a>'
)


@pytest.mark.parametrize(
    ("post", "expected"),
    [
        ('<a href="/x" ><s>@</s><b>made_up</b></a> hi', "@made_up hi"),
        (f"see {LINK} now", "see http://example.org/long now"),
        ('look<a href="x">pic.twitter.com/abc</a>', "look pic.twitter.com/abc"),
        ("un<B>believ</B>able", "unbelievable"),
        ("one<br>two<BR />three<p>four</p><h2>five</h2>", "one two three four five"),
        ('yes<img class="Emoji" src="a.png" alt="😞" title="Sad face">!', "yes😞!"),
        ("<img alt=':D' src='a.gif'/> <img alt=\"&lt;3\">", ":D <3"),
        ('a<img src="a.jpg" alt="my dog">b<img src="b.jpg">c', "a b c"),
        ('cut <img class="Emoji" src="https://exam', "cut"),
        ("<span>cut</sp", "cut"),
        ('<a title="a > b" href="x">link</a>', "link"),
        ('<a href="unclosed>link</a> and "more"', 'link and "more"'),
        ("a<!-- note -->b<style>p {}</style>c<script src='x'>f(1 < 2)</script>d", "a b c d"),
        ("&quot;it&#39;s&quot; caf&eacute; &#x1F600; &lt;3", '"it\'s" café 😀 <3'),
        ("&amp;amp; &amp;quot;x&amp;amp;quot; &amp;#8211; &amp;A;", '& "x" – &A;'),
        ("&lt;h2&gt;pasted&lt;/h2&gt;", "pasted"),
    ],
)
def test_html_is_converted_to_text(post, expected):
    assert strip_html(post).split() == expected.split()


@pytest.mark.parametrize(
    "post",
    [
        "i <3 you",
        "a < b > c",
        "if a <b and c> d",
        "so x <a lot",
        "<grin> </rant> >_<! </3",
        "never trust <script>alert(1)</script>",
        "R&D, you&not me, ?a=1&copy=2, &notes; &#; &#xZ;",
    ],
)
def test_text_that_resembles_html_is_kept(post):
    assert strip_html(post) == post


@pytest.mark.parametrize(
    "fragment", ["<", '<a x="', "<!--", "<style>", "<script ", "<b ", "&", "&#", '"<img a= ']
)
def test_text_after_unclosed_html_is_kept_in_linear_time(fragment):
    assert run_with_timeout(strip_html, fragment * 100_000 + "<p> end").endswith("end")


@given(st.text("xyz39é😀 <>&\"'/=!"))
def test_escaped_text_round_trips(text):
    assert strip_html(f'<span class="x">{html.escape(text)}</span>') == text


@pytest.mark.parametrize(
    ("post", "expected"),
    [
        ("**Can’t** wait, *really*, __so__ _very_ ***much***", "Can’t wait, really, so very much"),
        ("**a *nested* one** _*both*_ ~~not~~ ~this~ `code`", "a nested one both not this code"),
        (
            "**@made_up** **Note:**read *مرحبا*، _a snake_case_",
            "[@user] Note:read مرحبا، a snake_case",
        ),
        ("get [it?](https://example.org/a_(b)) now", "get it? [link] now"),
        ('**[one](http://example.org "title")**two', "one [link] two"),
        ("[https://example.org](https://example.org) ![a cat](a.png)", "[link]"),
        ("## Title\n* one\n* two\n\n---\n```python\nx = 1\n```", "Title one two x = 1"),
        ("&gt;!he lives!&lt; ||and wins||", "he lives and wins"),
        (r"2\*3 \[sic\] made\_up", "2*3 [sic] made_up"),
        ("[b]Can’t[/b] [I]wait[/I] un[color=#f00]believ[/color]able", "Can’t wait unbelievable"),
        ("[b:1a2b]one[/b:1a2b][list][*]two[*]three[/list]", "one two three"),
        (
            "[url]https://example.org[/url]now [url=http://a.org][b]it[/b][/url]",
            "[link] now it [link]",
        ),
        ("[url='http://a.org']http://a.org[/url] [img]http://a.org/b.png[/img]", "[link]"),
        ("@made-up.bsky.social, @example.com @a@example.social.", "[@user], [@user] [@user]."),
        ("[USER=1]@sam[/USER] hi", "[@user] hi"),
        ("<@U012> <@U034|sam> <@!567> <!here> <#C089|general>", "[@user] " * 4 + "#general"),
        (
            "<https://example.org|the plan>, <http://example.org|example.org>",
            "the plan [link] , [link]",
        ),
        ("<https://example.org> <mailto:sam@example.org|sam@example.org>", "[link] [link]"),
        (":heart_eyes: :+1::skin-tone-2: <:made_up:123>", "😍 👍🏻 :made_up:"),
    ],
)
def test_lightweight_markup_is_converted_only_with_its_setting(post, expected):
    assert normalize_post(post) == expected
    assert normalize_post(post, FORMAT_2_SETTINGS) != expected


@pytest.mark.parametrize(
    "post",
    [
        *["2*3*4", "2 * 3 * 4", "f**k this sh**", "*** you ***", "*their", "*hugs*", "*_* *o* (*)"],
        *["snake_case_name", "@_made_up_ #_tag_", "-_- ^_^ ;__; ___", r"¯\_(ツ)_/¯"],
        *[
            "~5 to ~10",
            "don`t or can`t",
            "a || b || c",
            "# 1 fan",
            "- a dash",
            "at 10:30:15 :-) a:b:c",
        ],
        *["items[i] [sic] [b]", "[one](two)", "i <3 you > me", "https://example.org/_a_/*b*"],
    ],
)
def test_text_that_resembles_lightweight_markup_is_kept(post):
    assert strip_lightweight_markup(post) == post


@pytest.mark.parametrize(
    "fragment",
    [
        *[
            " *a",
            " _a_b",
            " @_",
            "*",
            "`",
            "[",
            "[a](",
            "![a](",
            "[a](/(",
            "[url=a]",
            "[img]",
            "[b=",
        ],
        *[
            "[url=",
            "<@a|",
            "<http://a|",
            ">!",
            "||a",
            " :a",
            "\n",
            " ",
            "```a",
            "[user]",
            "[http://",
        ],
    ],
    ids=ascii,
)
def test_lightweight_markup_takes_linear_time(fragment):
    post = "[/b]\n" + fragment * (300_000 // len(fragment)) + " end"
    assert run_with_timeout(strip_lightweight_markup, post).endswith("end")
