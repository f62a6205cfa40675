"""The interface through which every command reads authors, whatever the input format."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Protocol

from authorprof._utils.arrays import compute_offsets
from authorprof.errors import AuthorprofError
from authorprof.records import Author, AuthorBatch, Corpus, to_author

log = logging.getLogger(__name__)

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""A function like the built-in `map`."""


class NoAuthorsError(AuthorprofError):
    """The input holds no author."""


class LazyBatch(Protocol):
    """A small, picklable reference to authors whom a worker will read."""

    def __len__(self) -> int: ...

    def read(self) -> AuthorBatch: ...


class Source(ABC):
    """Authors in some format. Nothing is read until a method is called.

    Args:
        name: How messages refer to the input.
        lang: Selects the authors of one language, and is assumed for those who state none.
    """

    def __init__(self, name: str, lang: str | None) -> None:
        self.name, self.lang = name, lang
        self.candidate_languages: Collection[str] = ()
        """The likely languages of authors who state none. Set it before reading."""

    @abstractmethod
    def read_corpus(self, *, labelled: bool = True, map_function: Mapper = map) -> Corpus:
        """Read all authors into memory, sorted by language and id.

        Args:
            labelled: Whether to read the authors' labels too.
            map_function: Applies the reader to each author who can be read independently.
        """

    @abstractmethod
    def iter_batches(self) -> Iterator[AuthorBatch | LazyBatch]:
        """Yield the authors without labels, in batches of bounded size."""

    @abstractmethod
    def estimate_size(self) -> tuple[int, int]:
        """Return the approximate numbers of authors and of characters in `iter_batches`."""

    @abstractmethod
    def list_languages(self, *, exact: bool = True) -> list[str]:
        """Return the authors' languages, sorted. Unless `exact`, a sample may be used."""

    @abstractmethod
    def list_ids(self) -> Iterable[str]:
        """Return the authors' ids."""

    @property
    @abstractmethod
    def missing_labels_hint(self) -> str:
        """The explanation to give if no author has a label."""

    def select_author(self, author_id: str) -> Source:
        """Return a source that includes this author, and may be faster to read."""
        return self

    def make_no_authors_error(self) -> NoAuthorsError:
        language = f" in the language {self.lang}" if self.lang else ""
        return NoAuthorsError(f"no authors found: {self.name} has none{language}")


class SingleAuthorSource(Source):
    """The `posts` of one author, whose id is "text".

    Text that is too short to identify is taken for English, if that is a candidate language.
    """

    missing_labels_hint = "it has only posts"

    def __init__(self, posts: Sequence[str], lang: str | None) -> None:
        super().__init__("--text", lang)
        self._posts = posts

    def read_corpus(self, *, labelled: bool = True, map_function: Mapper = map) -> Corpus:
        return Corpus(self.name, [self._author])

    def iter_batches(self) -> Iterator[AuthorBatch]:
        yield AuthorBatch.from_authors([self._author])

    def estimate_size(self) -> tuple[int, int]:
        return 1, sum(map(len, self._posts))

    def list_languages(self, *, exact: bool = True) -> list[str]:
        return [self._author.lang] if self._author.lang else []

    def list_ids(self) -> list[str]:
        return [self._author.id]

    @cached_property
    def _author(self) -> Author:
        return replace(to_author(self._posts, "text"), lang=self.lang or self._identify_language())

    def _identify_language(self) -> str | None:
        from authorprof.text.language_identification import identify_author_languages

        if len(candidates := list(self.candidate_languages)) == 1:
            return candidates[0]
        [lang] = identify_author_languages(
            self._posts, compute_offsets([len(self._posts)]), candidates
        )
        if lang is None and "en" in candidates:
            log.warning("The text is too short to identify its language: assuming --lang en")
            return "en"
        return lang
