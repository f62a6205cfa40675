"""The output options that `shares` and `keywords` have in common."""

import json
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

import click

from authorprof._utils.files import is_standard_stream
from authorprof.cli.options import Command, html_option, json_option
from authorprof.io.tables import TableOutput, has_first_columns
from authorprof.report.provenance import Provenance

log = logging.getLogger(__name__)

_output_option = click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, readable=False, allow_dash=True),
    metavar="TABLE",
    help="Write the result as a table; - prints it as CSV.",
)
_plot_option = click.option(
    "--plot",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Write a plot, as .png, .svg or .pdf.",
)


class AnalysisResult(Protocol):
    def format_notes(self) -> list[str]: ...

    def to_columns(self) -> dict[str, list[Any]]: ...

    def to_dict(self) -> dict[str, Any]: ...


def add_output_options(command: Command) -> Command:
    """Add the options whose arguments are `output`, `plot`, `as_json` and `html`."""
    return _output_option(_plot_option(json_option(html_option(command))))


class AnalysisOutputs:
    """Where a result goes. The constructor fails, before the analysis, if it cannot be written.

    Args:
        output, plot, as_json, html: The values of the options of `add_output_options`.
        description: What the table holds, for messages.
        first_columns: `output` may replace only a table that starts with these.
    """

    def __init__(
        self,
        output: Path | None,
        plot: Path | None,
        as_json: bool,
        html: Path | None,
        *,
        description: str,
        first_columns: Sequence[str],
    ) -> None:
        self._plot, self._as_json, self._html = plot, as_json, html
        self._table = output and TableOutput(output, description, has_first_columns(*first_columns))
        self._prints_table = is_standard_stream(output)
        if as_json and self._prints_table:
            raise click.UsageError(
                "-o - and --json cannot be used together, as both write to stdout."
            )
        if plot:
            from authorprof.report.plots import check_plot_path

            check_plot_path(plot)
        if html:
            from authorprof.report.pages import check_page_path

            check_page_path(html)

    def write_result(self, result: AnalysisResult, provenance: Provenance) -> None:
        """Write the table, and print the result. Beside JSON or CSV, the notes go to stderr."""
        if self._table:
            self._table.write(result.to_columns())
        if self._as_json:
            click.echo(json.dumps(provenance.to_dict() | result.to_dict(), indent=2))
        if self._as_json or self._prints_table:
            for note in result.format_notes():
                log.warning("%s", note)
        else:
            click.echo(str(result))

    def write_reports[T](
        self,
        result: T,
        inputs: Sequence[Path],
        provenance: Provenance,
        write_plot: Callable[[Path, T], None],
        write_page: Callable[..., None],
    ) -> None:
        """Write the plot and the page, if they were requested. Both need the extra `report`."""
        if self._plot:
            write_plot(self._plot, result)
        if self._html:
            write_page(self._html, result, title=_format_title(inputs), provenance=provenance)


def serialize_inputs(inputs: Sequence[Path]) -> Path | list[Path]:
    """Return the value for the `input` of a JSON result: one path, or a list of several."""
    return inputs[0] if len(inputs) == 1 else list(inputs)


def _format_title(inputs: Sequence[Path]) -> str:
    """Name the input in a page's title. A directory such as `pan17/en` needs its parent's name."""
    path = inputs[0]
    name = "/".join(path.resolve().parts[-2:]) if path.is_dir() else path.name
    if len(inputs) > 1:
        return f"{name} and {len(inputs) - 1} more"
    return "standard input" if is_standard_stream(name) else name
