"""`authorprof models`"""

import json
from collections.abc import Iterator
from pathlib import Path

import click

from authorprof._utils.formatting import DisplayTable
from authorprof.cli.options import json_option, model_option
from authorprof.storage import store
from authorprof.storage.manifest import Manifest


@click.command("models")
@model_option
@json_option
def run_models(model: Path | None, as_json: bool) -> None:
    """List the models' heads, with their editions and training corpora."""
    manifests = store.read_manifests(model).values()
    if as_json:
        click.echo(json.dumps([manifest.to_dict() for manifest in manifests], indent=2))
        return
    header = ["lang", "method", "traits", "used for", "trained on", "authors"]
    rows = [row for manifest in manifests for row in _iter_rows(manifest)]
    click.echo(str(DisplayTable(header, rows, text_columns=5)))


def _iter_rows(manifest: Manifest) -> Iterator[list[str]]:
    """Yield a row for the heads of each group that are used for the same editions."""
    claimed: set[tuple[str, str]] = set()  # the traits and uses that an earlier group serves
    for group in manifest.head_groups:
        group_uses = ["default"] * group.is_default + list(map(str, group.editions))
        names_by_uses: dict[str, list[str]] = {}
        for trait in group.traits:
            uses = [use for use in group_uses if (trait.name, use) not in claimed]
            claimed.update((trait.name, use) for use in uses)
            names_by_uses.setdefault(" ".join(uses) or "nothing", []).append(trait.name)
        for uses_text, names in names_by_uses.items():
            training_cells = [" ".join(group.corpora), str(group.author_count)]
            yield [manifest.lang, manifest.method, " ".join(names), uses_text, *training_cells]
