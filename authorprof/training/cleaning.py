"""Normalizes training authors on several cores, and discards their raw posts to save memory."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from itertools import batched, pairwise
from typing import Any

from authorprof._utils.parallel import map_in_processes
from authorprof.methods.fitting.training_set import AuthorTexts
from authorprof.records import Author, compute_batch_offsets
from authorprof.text.normalization import DEFAULT_TEXT_SETTINGS, TextSettings, normalize_authors

_FILES_PER_CHUNK = 64
_AUTHOR_FIELD_NAMES = [each.name for each in fields(Author) if each.name != "posts"]


@dataclass(frozen=True, slots=True)
class CleanAuthor(Author):
    """An author whose `posts` have been replaced by their clean text."""

    utf8: bytes = field(default=b"", repr=False)
    """The encoded clean text. It is empty if the author has no words."""
    post_count: int = 0
    corpora: tuple[str, ...] = ()
    """The names of the corpora that contain the author."""
    domain: str = ""
    person_key: Hashable | None = field(default=None, repr=False)
    group_key: Hashable | None = field(default=None, repr=False)
    """`AuthorTexts` describes this field and the two above."""

    @property
    def text(self) -> str:
        return self.utf8.decode()


def collect_texts(authors: Sequence[CleanAuthor]) -> AuthorTexts:
    return AuthorTexts(
        encoded_texts=[author.utf8 for author in authors],
        author_ids=[author.id for author in authors],
        domains=[author.domain for author in authors],
        person_keys=[author.person_key for author in authors],
        group_keys=[author.group_key for author in authors],
    )


@dataclass
class AuthorCleaner:
    """Turns `Author`s into `CleanAuthor`s, and counts the content that it removes."""

    get_text_settings: Callable[[str | None], TextSettings] = lambda _: DEFAULT_TEXT_SETTINGS
    """Returns the text settings for a language."""
    jobs: int = 1
    removed_counts: Counter[str] = field(default_factory=Counter)

    def clean_authors(self, authors: Sequence[Author]) -> list[CleanAuthor]:
        """Return `authors` in order, cleaned unless they are already."""
        if not any(map(_is_raw_author, authors)):
            return list(authors)  # type: ignore[arg-type]
        offsets = compute_batch_offsets([sum(map(len, author.posts)) for author in authors])
        chunks = [authors[start:end] for start, end in pairwise(offsets)]
        return list(self._map_chunks(lambda author: author, chunks))

    def map_and_clean[T](self, read_item: Callable[[T], Any], items: Iterable[T]) -> Iterator[Any]:
        """A `map` for `Source.read_corpus`: the worker that reads an author also cleans them."""
        return self._map_chunks(read_item, batched(items, _FILES_PER_CHUNK, strict=False))

    def _map_chunks[T](
        self, read_item: Callable[[T], Any], chunks: Iterable[Sequence[T]]
    ) -> Iterator[Any]:
        for results, removed_counts in map_in_processes(
            lambda chunk: self._clean_chunk(list(map(read_item, chunk))), chunks, self.jobs
        ):
            self.removed_counts += removed_counts
            yield from results

    def _clean_chunk(self, items: list[Any]) -> tuple[list[Any], Counter[str]]:
        """Replace the raw authors among `items`, and return them with the removed counts."""
        indices_by_lang = defaultdict(list)
        for index, item in enumerate(items):
            if _is_raw_author(item):
                indices_by_lang[item.lang].append(index)
        removed_counts: Counter[str] = Counter()
        for lang, indices in indices_by_lang.items():
            posts = [items[index].posts for index in indices]
            batch = normalize_authors(posts, self.get_text_settings(lang))
            removed_counts += batch.removed_counts
            for index, text, post_count, has_words in zip(
                indices, batch.texts, batch.post_counts.tolist(), batch.has_words, strict=True
            ):
                items[index] = CleanAuthor(
                    **{name: getattr(items[index], name) for name in _AUTHOR_FIELD_NAMES},
                    posts=(),
                    utf8=text.encode() if has_words else b"",
                    post_count=post_count,
                )
        return items, removed_counts


def _is_raw_author(item: object) -> bool:
    return isinstance(item, Author) and not isinstance(item, CleanAuthor)
