"""Plots as files."""

import pytest
from matplotlib.font_manager import fontManager

from authorprof import AuthorprofError
from authorprof.report.plots import check_plot_path, write_plot


def draw_title(figure, format_text):
    figure.set_size_inches(2, 1)
    figure.suptitle(format_text("title"))


@pytest.mark.parametrize(
    ("suffix", "signature"), [(".png", b"\x89PNG"), (".SVG", b"<?xml"), (".pdf", b"%PDF")]
)
def test_only_an_earlier_plot_is_replaced(tmp_path, suffix, signature):
    path = tmp_path / f"plot{suffix}"
    write_plot(path, draw_title)
    content = path.read_bytes()
    write_plot(path, draw_title)
    assert content.startswith(signature)
    assert path.read_bytes() == content
    path.write_bytes(signature + b" a photograph")
    with pytest.raises(AuthorprofError, match="not a plot by authorprof"):
        check_plot_path(path)


def test_character_that_no_font_has_is_named(tmp_path, monkeypatch, caplog):
    fonts = [font for font in fontManager.ttflist if font.name == "DejaVu Sans"]
    monkeypatch.setattr(fontManager, "ttflist", fonts)
    texts = []
    write_plot(tmp_path / "plot.png", lambda _, format_text: texts.append(format_text("خير 🍕 北")))
    assert texts == ["خير [slice of pizza] [U+5317]"]
    assert "an .svg plot shows them" in caplog.text
