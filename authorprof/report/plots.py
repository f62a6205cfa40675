"""The style that all plots share, and their output to a page or to a PNG, SVG or PDF file."""

import logging
import unicodedata
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

from authorprof._utils.files import OutputError, check_replaceable, write_atomically
from authorprof._utils.formatting import escape_control_characters, format_list
from authorprof.errors import require_extra

with require_extra("report"):
    from matplotlib import font_manager, rc_context
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler
    from matplotlib.text import Text

log = logging.getLogger(__name__)

COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
"""Okabe and Ito's palette, whose colours are distinct for colour-blind readers."""
INK, GREY = "#1f2933", "#7b8794"

_STYLE: Any = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "font.size": 10,
    "grid.color": "#e4e7eb",
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser renders the text, in any script
    "svg.hashsalt": "authorprof",  # the same data gives the same file
    "text.color": INK,
    "text.parse_math": False,  # a label with dollar signs is not a formula
}


@contextmanager
def create_figure(width: float, height: float) -> Iterator[Figure]:
    """Yield a figure of this size in inches. Draw and save it inside the block."""
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Figure((width, height))


def to_data_uri(figure: Figure) -> str:
    """Return `figure` as SVG, for the `src` attribute of an image."""
    svg = BytesIO()
    metadata = {"Date": None, "Creator": None, "Type": None}
    figure.savefig(svg, format="svg", dpi=200, metadata=metadata)
    return "data:image/svg+xml;base64," + b64encode(svg.getvalue()).decode()


type TextFormatter = Callable[[str], str]
type Drawer = Callable[[Figure, TextFormatter], None]
"""Sets the size of a figure and draws on it. It passes the user's text through the formatter."""

_CREATOR = "authorprof --plot"
_METADATA: dict[str, dict[str, str | None]] = {
    ".png": {"Software": _CREATOR},
    ".svg": {"Creator": _CREATOR, "Date": None},
    ".pdf": {"Creator": _CREATOR, "CreationDate": None},
}
_DESCRIPTION = "a plot by authorprof"
_DEFAULT_FONT_FAMILY = "DejaVu Sans"
_MAX_TEXT_LENGTH = 30


def check_plot_path(path: Path) -> None:
    """Raise the error that `write_plot` would raise for `path`, before any long computation."""
    if path.suffix.lower() not in _METADATA:
        raise OutputError(f"--plot {path}: the file name must end in {', '.join(_METADATA)}")
    check_replaceable(path, _is_plot, _DESCRIPTION)


def write_plot(path: Path, draw: Drawer) -> None:
    """Write a plot in the format of the suffix of `path`. Only an earlier plot is replaced."""
    suffix, fonts = path.suffix.lower(), _FontFallback()
    with create_figure(1, 1) as figure, rc_context({"pdf.fonttype": 42}):  # selectable text
        if suffix == ".svg":  # the viewer chooses the fonts
            draw(figure, _shorten_text)
        else:
            draw(figure, fonts.format_text)
            for text in figure.findobj(Text):
                text.set_fontfamily(fonts.families)
        with write_atomically(path, _is_plot, _DESCRIPTION) as file:
            figure.savefig(file, format=suffix[1:], dpi=200, metadata=_METADATA[suffix])
    if fonts.missing_characters:
        message = "%s names the characters that no usable font has (%s); an .svg plot shows them"
        log.warning(message, path, format_list(fonts.missing_characters))


def render_plot(draw: Drawer) -> str:
    """Return a plot as the `src` of an image in a page."""
    with create_figure(1, 1) as figure:
        draw(figure, _shorten_text)
        return to_data_uri(figure)


class _FontFallback:
    """Collects the installed fonts that some text needs, and names the characters that none has."""

    def __init__(self) -> None:
        self.families = [_DEFAULT_FONT_FAMILY]
        self.missing_characters: list[str] = []

    def format_text(self, text: str) -> str:
        return "".join(map(self._format_character, _shorten_text(text)))

    def _format_character(self, character: str) -> str:
        if character not in self.missing_characters:
            for font in sorted(_list_regular_fonts(), key=self._rank_font):
                if font_manager.get_font(font.fname).get_char_index(ord(character)):
                    self.families += [font.name] * (font.name not in self.families)
                    return character
            self.missing_characters.append(character)
        is_symbol = unicodedata.category(character) in ("So", "Sk")
        name = unicodedata.name(character).lower() if is_symbol else f"U+{ord(character):04X}"
        return f"[{name}]"

    def _rank_font(self, font: font_manager.FontEntry) -> tuple[bool, bool, str]:
        return font.name not in self.families, "Sans" not in font.name, font.name


def _list_regular_fonts() -> list[font_manager.FontEntry]:
    """Return the upright fonts of normal weight, except those for placeholders and formulas."""
    return [
        font
        for font in font_manager.fontManager.ttflist
        if (font.style, font.weight) == ("normal", 400)
        and not font.name.startswith(("Last Resort", "cm", "STIX"))
    ]


def _shorten_text(text: str) -> str:
    """Keep both ends of a long name, as names often differ at only one end."""
    text, half = escape_control_characters(text), _MAX_TEXT_LENGTH // 2
    return text if len(text) <= _MAX_TEXT_LENGTH else f"{text[:half]}…{text[1 - half :]}"


def _is_plot(path: Path) -> bool:
    return _CREATOR.encode() in path.read_bytes()
