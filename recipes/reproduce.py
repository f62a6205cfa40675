"""`make reproduce`: runs the studies, and writes their tables into the pages under docs/."""

from collections.abc import Sequence
from importlib import import_module

import click

from authorprof._utils.formatting import format_decimal
from benchmarks import markdown
from benchmarks.workspace import REPOSITORY
from recipes.data import CorpusLoader, pass_corpus_loader
from recipes.studies import Row

STUDIES = {
    "left-out": "left_out.run_study",
    "pan17": "pan.run_pan17_study",
    "pan15": "pan.run_pan15_study",
    "peer": "peer.run_study",
    "variety": "variety.run_study",
    "ablation": "ablation.run_gender_study",
    "ablation-age": "ablation.run_age_study",
    "adaptation": "adaptation.run_study",
    "de-svm": "papers.run_de_svm_study",
    "spi": "papers.run_spi_study",
    "papers-editions": "papers.run_edition_study",
    "model2vec": "papers.run_model2vec_study",
    "shares": "prevalence.run_study",
    "keywords": "keywords.run_study",
}
"""The function of each study in `recipes.studies`. Only those that are run are imported."""


def replace_table(page: str, name: str, rows: Sequence[Row]) -> str:
    """Return `page` with `rows` as the table under the comment `<!-- name -->`."""
    cells = [
        [cell if isinstance(cell, str) else format_decimal(cell, 4) for cell in row] for row in rows
    ]
    return markdown.replace_table(page, name, markdown.format_markdown_table(cells))


def write_table(name: str, rows: Sequence[Row]) -> None:
    """Replace the table `name` in the page that has it."""
    for path in sorted((REPOSITORY / "docs").glob("*.md")):
        if f"<!-- {name} -->" in (page := path.read_text("utf-8")):
            path.write_text(replace_table(page, name, rows), "utf-8")
            click.echo(f"Wrote the table {name} in {path.name}", err=True)
            return
    raise click.ClickException(f"no page under docs/ has the comment <!-- {name} -->")


@click.command()
@pass_corpus_loader
@click.option("--study", "study_names", type=click.Choice(list(STUDIES)), multiple=True)
def reproduce_results(loader: CorpusLoader, study_names: Sequence[str]) -> None:
    """Run every study, or some, on the corpora in CORPORA."""
    for study_name in study_names or STUDIES:
        module_name, function_name = STUDIES[study_name].split(".")
        run_study = getattr(import_module(f"recipes.studies.{module_name}"), function_name)
        for name, rows in run_study(loader):
            write_table(name, rows)


if __name__ == "__main__":
    reproduce_results()
