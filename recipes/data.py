"""Loads the corpora that corpora.toml lists."""

import logging
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple, Self

import click

from authorprof.errors import AuthorprofError
from authorprof.io.inputs import read_corpus
from authorprof.io.tables import TableOptions
from authorprof.labels import normalize_label
from authorprof.records import Author, Corpus
from authorprof.storage.model import Model
from benchmarks.workspace import REPOSITORY

SEED = 0
LANGUAGES = ("en", "es", "ar", "it", "nl", "pt")
"""The languages that have bundled models."""

_PSEUDO_AUTHOR_WORDS = 300
_TABLE_LABELS = ("gender", "variety", "age")
_OLDEST_GROUP_2015, _GENERAL_GROUP = "50-xx", "50-64"
_GXG_DOCUMENT = re.compile(r'<doc [^>]*gender="([FM])">(.*?)</doc>', re.DOTALL)


class CorpusInfo(NamedTuple):
    """A corpus's entry in corpora.toml, which describes the fields."""

    lang: str
    domain: str
    single_texts: bool = False
    held_out: bool = False


_ENTRIES = tomllib.loads(Path(__file__).with_name("corpora.toml").read_text("utf-8"))
CORPORA = {lang: tuple(entries) for lang, entries in _ENTRIES.items()}
"""The names of each language's corpora."""
CORPUS_INFO = {
    name: CorpusInfo(lang, **{"domain": name} | entry)
    for lang, entries in _ENTRIES.items()
    for name, entry in entries.items()
}


@dataclass(frozen=True, eq=False)
class CorpusLoader:
    """Reads corpora once.

    Attributes:
        root: The directory that holds the corpora.
        cache_directory: Where results that are slow to compute are kept.
        excluded_ids: The authors whom `load_training_corpora` omits.
    """

    root: Path
    cache_directory: Path
    excluded_ids: Collection[str] = frozenset()
    corpora: dict[str, Corpus] = field(default_factory=dict, repr=False)

    def load_corpus(self, name: str) -> Corpus:
        """Return a whole corpus, with raw posts and with the extra keys "domain" and "person"."""
        if name not in self.corpora:
            reader = {"gxg": self._read_gxg, "genres": self._read_table}.get(name.partition("/")[0])
            corpus = reader(name) if reader else read_corpus(self.root / name)
            self.corpora[name] = Corpus(name, _add_relations(name, corpus.authors), corpus.edition)
        return self.corpora[name]

    def load_authors(self, names: Sequence[str]) -> list[Author]:
        return [author for name in names for author in self.load_corpus(name).authors]

    def load_years(self, name: str) -> dict[str, float]:
        """Return the age in years by author id. PAN's corpora have only age groups."""
        if not name.startswith("genres/"):
            return {}
        authors = self._read_table(name, ["years:number"]).authors
        return {a.id: float(a.labels["years"]) for a in authors if "years" in a.labels}

    def load_training_corpora(self, names: Sequence[str]) -> list[Corpus]:
        """Return the corpora without `excluded_ids`, for `train(domain=..., person="person")`.

        An author has one age label for all heads, so PAN 2015's oldest group gets the name that it
        has elsewhere. Pass the trained model to `restore_age_labels`.
        """
        corpora = []
        for corpus in map(self.load_corpus, names):
            authors = [author for author in corpus.authors if author.id not in self.excluded_ids]
            corpora.append(replace(corpus, authors=list(map(_rename_oldest_group, authors))))
        return corpora

    def exclude_authors(self, ids: Iterable[str]) -> Self:
        """Return a loader of the same corpora that omits these authors from training."""
        return replace(self, excluded_ids=frozenset(ids))

    def _read_table(self, name: str, labels: Sequence[str] = ()) -> Corpus:
        path = self.root / f"{name}.csv"
        with path.open(encoding="utf-8") as file:
            header = file.readline().strip().split(",")
        labels = labels or [f"{column}:category" for column in header if column in _TABLE_LABELS]
        corpus = read_corpus(path, options=TableOptions(labels=labels))
        return Corpus(name, [replace(a, id=f"{path.stem}-{a.id}") for a in corpus.authors])

    def _read_gxg(self, name: str) -> Corpus:
        genre = name.partition("/")[2]
        source = (self.root / "gxg" / "nl" / f"GxG_{genre}.txt").read_text(encoding="utf-8")
        authors = [
            Author(
                f"gxg-{genre.lower()}-{index}",
                [text],
                "nl",
                labels={"gender": normalize_label("gender", code)},
            )
            for index, (code, text) in enumerate(_GXG_DOCUMENT.findall(source))
        ]
        return Corpus(name, authors)


def restore_age_labels(model: Model) -> Model:
    """Return `model` with PAN 2015's own name for the oldest group in that edition's heads."""
    head_groups = []
    for group in model.head_groups:
        names = {_GENERAL_GROUP: _OLDEST_GROUP_2015} if 2015 in group.editions else {}
        traits = [
            trait._replace(labels=tuple(names.get(label, label) for label in trait.labels))
            for trait in group.traits
        ]
        head_groups.append(group._replace(traits=tuple(traits)))
    return model._replace(head_groups=tuple(head_groups))


def _rename_oldest_group(author: Author) -> Author:
    if author.labels.get("age") != _OLDEST_GROUP_2015:
        return author
    return replace(author, labels={**author.labels, "age": _GENERAL_GROUP})


def _add_relations(name: str, authors: Sequence[Author]) -> list[Author]:
    """Set each author's domain, and count consecutive single texts of 300 words as one person."""
    info = CORPUS_INFO.get(name, CorpusInfo("", name))
    related, person_index, word_count = [], 0, 0
    for author in authors:
        extra = {"domain": info.domain, "person": f"{name} {person_index}"}
        related.append(replace(author, extra=extra))
        word_count += author.posts[0].count(" ") + 1 if info.single_texts else _PSEUDO_AUTHOR_WORDS
        if word_count >= _PSEUDO_AUTHOR_WORDS:
            person_index, word_count = person_index + 1, 0
    return related


def pass_corpus_loader(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the argument CORPORA and the option --work, as a `CorpusLoader`."""

    @click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
    @click.option("--work", type=click.Path(path_type=Path), default=REPOSITORY / "out" / "studies")
    @wraps(command)
    def run_command(corpora: Path, work: Path, **options: Any) -> None:
        logging.basicConfig(format="%(message)s")
        logging.getLogger("authorprof").setLevel(logging.INFO)
        try:
            command(CorpusLoader(corpora, work), **options)
        except AuthorprofError as error:
            raise click.ClickException(str(error)) from error

    return run_command
