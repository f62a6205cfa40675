"""Writes a report as a single web page, which loads no resource and runs no script."""

from pathlib import Path
from typing import Any

from authorprof._utils.files import check_replaceable, is_standard_stream, write_atomically
from authorprof._utils.formatting import format_decimal, render_table
from authorprof.errors import AuthorprofError, require_extra
from authorprof.report.provenance import Provenance

with require_extra("report"):
    import jinja2
    from markupsafe import Markup

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("authorprof.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters["format_decimal"] = format_decimal
_ENVIRONMENT.filters["table"] = lambda table: Markup(render_table(table))

_PAGE_DESCRIPTION = "a report by authorprof"
_PAGE_MARKER = b'<p class="brand">authorprof</p>'  # base.html has it near the top


def check_page_path(path: Path) -> None:
    """Raise an error if no page may be written to `path`, before any long computation."""
    if is_standard_stream(path):
        raise AuthorprofError("--html needs a file name: stdout holds the results as text or JSON")
    check_replaceable(path, _is_report, _PAGE_DESCRIPTION)


def write_page(path: Path, template: str, provenance: Provenance, **values: Any) -> None:
    """Render `template`, which extends base.html. Only an earlier report is ever replaced."""
    page = _ENVIRONMENT.get_template(template).render(values, provenance=provenance)
    with write_atomically(path, _is_report, _PAGE_DESCRIPTION) as file:
        file.write(page.encode("utf-8", errors="replace"))


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(2**16)
    return start.startswith(b"<!doctype html>") and _PAGE_MARKER in start
