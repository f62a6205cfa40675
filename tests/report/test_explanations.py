"""The page of `explain`."""

from lxml import html

from authorprof import Author
from authorprof.methods.explanation import ExplanationSummary
from authorprof.report.explanations import write_explanation_page
from authorprof.report.provenance import Provenance
from tests.report.browser import INJECTED_SCRIPT, open_page
from tests.report.explanations import make_explanation
from tests.synthetic import write_pan_corpus


def render_page(text, word_weights, directory):
    summary = ExplanationSummary(make_explanation(text, word_weights))
    write_explanation_page(directory / "page.html", "made-up", [summary], Provenance({}))
    return html.parse(directory / "page.html").getroot()


def test_features_are_split_by_sign_and_posts_are_sorted_by_weight(tmp_path):
    page = render_page("today\nharbour\nviolin\n", {"violin": 3, "harbour": -2}, tmp_path)
    features = {t.findtext("caption"): t.xpath(".//bdi/text()") for t in page.iter("table")}
    assert features == {"For red": ["violin"], "For blue": ["harbour"]}
    posts = page.xpath("//p[@class='post']")
    assert [post.text_content() for post in posts] == ["violin", "harbour", "today"]
    assert [post.xpath("mark/@class") for post in posts] == [["for"], ["against"], []]


def test_long_text_is_truncated_with_a_note(tmp_path):
    text = "nothing\n" + "so " * 30_000 + "\nviolin\n"
    page = render_page(text, {"violin": 9, "so": 0.0001}, tmp_path)
    posts = [post.text_content().split() for post in page.xpath("//p[@class='post']")]
    assert posts == [["violin"], ["so"] * 9_999]
    assert "10,000 of the 30,002 tokens" in page.text_content()
    assert "+12.000 from 2 features" in page.text_content()


def test_arabic_runs_right_to_left_and_a_script_stays_text(cli, tmp_path):
    posts = ["RT أنا سعيدة جدا اليوم يا صديقتي", "hello " + INJECTED_SCRIPT.replace("<", "&lt;")]
    write_pan_corpus(tmp_path, [Author("made-up", posts, "ar")])
    cli("explain", tmp_path / "ar", "--trait", "gender", "--html", tmp_path / "page.html")
    state = open_page(tmp_path / "page.html")
    assert sorted(state["directions"]) == ["ltr", "rtl"]
    assert INJECTED_SCRIPT in state["text"]
