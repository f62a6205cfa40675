"""`authorprof explain`"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from authorprof._utils.formatting import escape_control_characters, format_count, format_list
from authorprof.batch.models import ModelSet, choose_models
from authorprof.cli.options import add_model_options, add_table_options
from authorprof.errors import AuthorprofError, MissingModelError
from authorprof.io.inputs import open_source
from authorprof.io.source import SingleAuthorSource
from authorprof.io.tables import TableOptions
from authorprof.labels import match_trait
from authorprof.methods.explanation import CAUTION, DEFAULT_TOP_COUNT, ExplanationSummary
from authorprof.profiler import Profiler
from authorprof.records import Author, Corpus, check_read_errors
from authorprof.report.provenance import Provenance


@click.command("explain")
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--text",
    "posts",
    metavar="POST",
    multiple=True,
    help="A post of one author, instead of FILE; repeat for more.",
)
@click.option("--author", "author_id", metavar="ID", help="The author, if FILE has several.")
@click.option(
    "--trait",
    "trait_names",
    metavar="NAME",
    multiple=True,
    help="A trait to explain; repeat for more.  [default: every trait]",
)
@click.option(
    "--top",
    "top_count",
    type=click.IntRange(min=1),
    default=DEFAULT_TOP_COUNT,
    show_default=True,
    metavar="N",
    help="The number of features to list for the prediction, and against it.",
)
@click.option(
    "--html",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write a web page with the posts highlighted.",
)
@add_model_options
@add_table_options
def run_explain(
    files: Sequence[Path],
    posts: Sequence[str],
    author_id: str | None,
    trait_names: Sequence[str],
    top_count: int,
    html: Path | None,
    method: str | None,
    model: Path | None,
    edition: int | None,
    lang: str | None,
    table_options: TableOptions,
) -> None:
    """Show the words and n-grams behind one author's prediction.

    FILE is a PAN author file, directory or .zip, a table in one or more files, or - for stdin.
    """
    if bool(files) == bool(posts):
        raise click.UsageError("Give either FILE or --text.")
    if html:  # a missing extra or a bad path fails before any work
        from authorprof.report.explanations import write_explanation_page
        from authorprof.report.pages import check_page_path

        check_page_path(html)
    source = open_source(files, lang, table_options) if files else SingleAuthorSource(posts, lang)
    models = choose_models(source, method, model, edition)
    corpus = (source.select_author(author_id) if author_id else source).read_corpus(labelled=False)
    author = _select_author(corpus, author_id)
    profiler = _load_profiler(models, author, trait_names, is_edition_detected=edition is None)
    traits = dict.fromkeys(match_trait(name, profiler.traits) or name for name in trait_names)
    profile, explanations = profiler.explain_traits(author, list(traits or profiler.traits))
    summaries = [ExplanationSummary(item, profile, top_count) for item in explanations]
    if html:
        model_name = f"{model or 'bundled'}: {profiler.lang}, {profiler.method}"
        settings = {
            "edition": profiler.edition,
            "trait": list(traits),
            "top": top_count,
            "table": table_options.serialize(),
        }
        provenance = Provenance({"posts": files}, model_name, settings)
        write_explanation_page(html, author.id, summaries, provenance)
    post_count = format_count(profile.posts, "post")
    heading = f"{author.id}: {post_count}, {profiler.lang}, {profiler.method}"
    click.echo("\n\n".join([escape_control_characters(heading), *map(str, summaries), CAUTION]))
    check_read_errors(corpus.errors)


def _select_author(corpus: Corpus, author_id: str | None) -> Author:
    authors = [author for author in corpus.authors if author_id in (None, author.id)]
    if len(authors) == 1:
        return authors[0]
    if authors and author_id:
        raise AuthorprofError(
            f"author {author_id!r} occurs in several languages: choose one with --lang"
        )
    problem = f"has no author {author_id!r}" if author_id else f"has {len(authors)} authors"
    ids = escape_control_characters(format_list([author.id for author in corpus.authors]))
    raise AuthorprofError(f"{corpus.name} {problem}: choose one with --author, from {ids}")


def _load_profiler(
    models: ModelSet, author: Author, trait_names: Sequence[str], *, is_edition_detected: bool
) -> Profiler:
    """Return the heads that `predict` uses, or the defaults if a detected edition lacks one."""
    if author.lang is None:
        raise AuthorprofError(
            f"author {author.id!r} has too little text to identify its language: give --lang"
        )
    profiler = models.get(author.lang)
    is_incomplete = isinstance(profiler, MissingModelError) or (
        isinstance(profiler, Profiler)
        and not all(match_trait(name, profiler.traits) for name in trait_names)
    )
    if is_incomplete and is_edition_detected:
        profiler = replace(models, edition=None).get(author.lang)
    if isinstance(profiler, AuthorprofError):
        raise profiler
    return profiler
