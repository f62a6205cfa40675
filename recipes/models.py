"""`make models`: trains everything in model/. The same corpora give the same files."""

import logging
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import click

from authorprof.methods import METHODS
from authorprof.storage import store
from authorprof.storage.model import DEFAULT_METHOD, Model
from recipes import figures
from recipes.data import CORPUS_INFO, LANGUAGES, CorpusLoader, pass_corpus_loader
from recipes.ensemble import train_ensemble
from recipes.papers import train_paper_model

log = logging.getLogger("authorprof.recipes")


def train_model(loader: CorpusLoader, lang: str, method: str) -> Model:
    if method == DEFAULT_METHOD:
        return train_ensemble(loader, lang)
    return train_paper_model(loader, lang, method)


def compare_recipe(loader: CorpusLoader, lang: str, method: str, accept: bool) -> list[str]:
    """Train without the held-out authors, and return the losses against the stored figures.

    If `accept`, the new figures replace the stored ones.
    """
    held_out = figures.select_held_out_authors(loader, lang).values()
    training_loader = loader.exclude_authors(
        author.id for authors in held_out for author in authors
    )
    measured = figures.measure_model(loader, train_model(training_loader, lang, method))
    all_stored = figures.read_figures()
    stored = {
        key: figure
        for key, figure in all_stored.items()
        if key.split()[0] == method and CORPUS_INFO[key.split()[1]].lang == lang
    }
    if accept:
        figures.write_figures({k: v for k, v in all_stored.items() if k not in stored} | measured)
    return list(figures.iter_losses(stored, measured))


@click.command()
@pass_corpus_loader
@click.option("--lang", "languages", type=click.Choice(LANGUAGES), multiple=True)
@click.option("--method", "methods", type=click.Choice(METHODS), multiple=True)
@click.option("--output", type=click.Path(path_type=Path), default=store.BUNDLED_DIRECTORY)
@click.option("--only", type=click.Choice(["train", "compare"]), help="Do one of the two steps.")
@click.option("--accept", is_flag=True, help="Store the new figures in recipes/figures.json.")
def build_models(
    loader: CorpusLoader,
    languages: Sequence[str],
    methods: Sequence[str],
    output: Path,
    only: str | None,
    accept: bool,
) -> None:
    """Train the bundled models on CORPORA, and compare each recipe with its stored figures."""
    losses = []
    for method, lang in product(methods or METHODS, languages or LANGUAGES):
        if only != "compare":
            log.info("Training %s for %s", method, lang)
            store.write_models([train_model(loader, lang, method)], output)
        if only != "train":
            log.info("Testing %s for %s on held-out authors", method, lang)
            losses += compare_recipe(loader, lang, method, accept)
    if losses:
        message = "\n  ".join(["These figures have fallen by over one standard error:", *losses])
        if not accept:
            raise click.ClickException(f"{message}\nTo store the new figures, give --accept")
        log.warning(message)


if __name__ == "__main__":
    build_models()
