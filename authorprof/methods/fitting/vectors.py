"""Word vectors, and the sources that `--vectors` accepts: files, DE+SVM and model2vec models."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, chain
from pathlib import Path
from typing import Self

import numpy as np

from authorprof._utils.arrays import FloatArray, Hashes, is_in_sorted
from authorprof.errors import AuthorprofError, require_extra, wrap_load_errors
from authorprof.methods.fitting.vocabulary import select_vocabulary
from authorprof.storage import store
from authorprof.text.characters import classify_characters, from_code_points, to_code_points
from authorprof.text.hashing import HashIndex, hash_strings
from authorprof.text.tokens import Tokens, iter_text_batches

# Any relative path with one slash is also a valid repository name on Hugging Face. So that a
# mistyped path is never downloaded, only the model2vec authors' repositories need no prefix.
_HUB_NAME = re.compile(r"(?:hf:|(?=minishlab/))(?P<repository>[\w.-]+/[\w.-]+)")
_LINES_PER_BATCH = 10_000
_CONVERSION_HINT = (
    "Convert them to word2vec's format, as gensim's KeyedVectors.save_word2vec_format does, or to "
    "GloVe's: a word and its numbers on each line. Of fastText's files, use the one named .vec"
)


@dataclass(frozen=True)
class WordVectors:
    """A vector for each word of a vocabulary."""

    hashes: Hashes
    """(n_words,) sorted hashes of the words in lower case."""
    matrix: FloatArray
    """(n_words, n_dimensions)."""

    def get_rows(self, hashes: Hashes) -> FloatArray:
        """Return a row for each of `hashes`, with zeros for a word that has no vector."""
        return np.pad(self.matrix, ((0, 1), (0, 0)))[HashIndex(self.hashes).find(hashes)]

    def select_words(self, hashes: Hashes) -> Self:
        """Return the vectors of the words that are among `hashes`."""
        is_selected = np.isin(self.hashes, hashes)
        return type(self)(self.hashes[is_selected], self.matrix[is_selected])


VectorSource = WordVectors | str | os.PathLike[str] | None
"""Word vectors, a file or model that holds them, "bundled", or None for the method's default."""


def resolve_vectors(source: VectorSource, lang: str, texts: Sequence[str]) -> WordVectors | None:
    """Load the vectors of `source` for the words of the clean `texts` that a model may store.

    The bundled vectors are returned whole: their vocabulary is public, and each of its words is
    used by at least five people.
    """
    if source is None:
        return None
    if source == "bundled":
        return load_model_vectors(None, lang)
    if isinstance(source, WordVectors):
        vectors = source.select_words(select_vocabulary(texts))
    elif _is_model2vec(source):
        vectors = load_model2vec_vectors(source, texts)
    elif Path(source).is_dir():
        vectors = load_model_vectors(source, lang).select_words(select_vocabulary(texts))
    else:
        vectors = read_vectors(Path(source), select_vocabulary(texts))
    if not len(vectors.hashes):
        name = "vectors" if isinstance(source, WordVectors) else source
        raise AuthorprofError(f"{name} has a vector for none of the corpus's common words")
    return vectors


def load_model_vectors(model_directory: str | os.PathLike[str] | None, lang: str) -> WordVectors:
    """Load the vectors of a DE+SVM model. A `model_directory` of None means the bundled models."""
    path = store.locate_model(model_directory, lang, "de-svm")
    arrays = store.load_model(path).arrays
    with wrap_load_errors(path):
        return WordVectors(arrays["keys"], arrays["vectors"] * arrays["scale"])


def load_model2vec_vectors(source: str | os.PathLike[str], texts: Sequence[str]) -> WordVectors:
    """Encode the vocabulary of the clean `texts` with a model2vec model.

    `source` is the model's directory, "minishlab/NAME" or "hf:OWNER/NAME". A named model is
    downloaded once, into Hugging Face's cache. A word's vector is the mean of its subwords'.
    """
    if not _is_model2vec(source):
        raise AuthorprofError(f"{source}: neither the directory nor the name of a model2vec model")
    with require_extra("model2vec"):
        from model2vec import StaticModel

    try:
        model = StaticModel.from_pretrained(
            _parse_repository(source) or os.fspath(source), normalize=False, force_download=False
        )
    except Exception as error:  # the hub client, safetensors and tokenizers share no base class
        cause = " ".join(str(error).split())
        raise AuthorprofError(f"{source}: cannot load the model2vec model: {cause}") from error
    hashes = select_vocabulary(texts)
    matrix = np.zeros((len(hashes), model.dim), np.float32)
    if len(hashes):
        matrix[:] = model.encode(find_spellings(texts, hashes))
    has_known_subword = matrix.any(axis=1)
    return WordVectors(hashes[has_known_subword], matrix[has_known_subword])


def find_spellings(texts: Sequence[str], hashes: Hashes) -> list[str]:
    """Return the lower-case word behind each of the sorted `hashes`, or "" if no text has it."""
    index, spellings = HashIndex(hashes), [""] * len(hashes)
    is_missing = np.append(np.ones(len(hashes), bool), False)
    for tokens in map(Tokens, iter_text_batches(texts)):
        word_ids, first_tokens = np.unique(index.find(tokens.hashes), return_index=True)
        is_new = is_missing[word_ids]
        for word_id, token in zip(word_ids[is_new], first_tokens[is_new], strict=True):
            spellings[word_id] = tokens.folded_text[tokens.starts[token] : tokens.ends[token]]
        is_missing[word_ids] = False
    return spellings


def _is_model2vec(source: str | os.PathLike[str]) -> bool:
    return _parse_repository(source) is not None or Path(source, "tokenizer.json").is_file()


def _parse_repository(source: str | os.PathLike[str]) -> str | None:
    """Return the Hugging Face repository that `source` names. An existing path names none."""
    match = _HUB_NAME.fullmatch(os.fspath(source))
    return match["repository"] if match and not Path(source).exists() else None


def read_vectors(path: Path, vocabulary: Hashes) -> WordVectors:
    """Read the vectors of the sorted `vocabulary` from a text file or a word2vec `.bin` file."""
    if not path.exists():
        raise AuthorprofError(
            f"{path}: no such file or directory of word vectors. "
            "To download a model2vec model from Hugging Face, write its name as hf:OWNER/NAME"
        )
    iter_vectors = _iter_binary_vectors if ".bin" in path.suffixes else _iter_text_vectors
    vectors_by_hash: dict[int, FloatArray] = {}
    try:
        for word_hash, vector in iter_vectors(path, vocabulary):
            # Files list words by descending frequency, so the commonest casing is kept.
            vectors_by_hash.setdefault(word_hash, vector)
    except (ValueError, EOFError, OSError) as error:
        message = f"{path}: cannot read vectors: {error}. {_CONVERSION_HINT}"
        raise AuthorprofError(message) from error
    hashes = sorted(vectors_by_hash)
    matrix = np.array([vectors_by_hash[word_hash] for word_hash in hashes], np.float32)
    if not np.isfinite(matrix).all():
        raise AuthorprofError(f"{path}: some vectors hold values that are not finite numbers")
    return WordVectors(np.array(hashes, np.uint64), matrix)


def _iter_binary_vectors(path: Path, vocabulary: Hashes) -> Iterator[tuple[int, FloatArray]]:
    with require_extra("train"):
        from gensim.models import KeyedVectors

    keyed_vectors = KeyedVectors.load_word2vec_format(str(path.resolve()), binary=True)
    for row, word_hash in _match_words(keyed_vectors.index_to_key, vocabulary):
        yield word_hash, keyed_vectors.vectors[row]


def _iter_text_vectors(path: Path, vocabulary: Hashes) -> Iterator[tuple[int, FloatArray]]:
    """Parse only the lines of the words in `vocabulary`, as the file can have gigabytes."""
    with require_extra("train"):
        import smart_open  # decompresses by the file's suffix

    with smart_open.open(
        path.resolve(), encoding="utf-8-sig", errors="replace", newline="\n"
    ) as file:
        lines: Iterator[tuple[int, str]] = (
            (line_number, line) for line_number, line in enumerate(file, 1) if line.strip()
        )
        first_line = next(lines, (1, ""))
        fields = _split_fields(first_line[1])
        if len(fields) == 2 and all(map(str.isdecimal, fields)):  # word2vec's header
            declared_count, dimensions = map(int, fields)
        elif len(fields) > 1 and all(map(_is_number, fields[1:])):
            declared_count, dimensions, lines = 0, len(fields) - 1, chain([first_line], lines)
        else:
            raise ValueError("it starts with neither a header nor a word and its numbers")
        word_count = 0
        for batch in batched(lines, _LINES_PER_BATCH, strict=False):
            word_count += len(batch)
            words = (line.partition(" ")[0].partition("\t")[0] for _, line in batch)
            for row, word_hash in _match_words(words, vocabulary):
                line_number, line = batch[row]
                values = _split_fields(line)[1:]
                if len(values) == dimensions and all(map(_is_number, values)):
                    yield word_hash, np.array(values, np.float32)
                elif len(values) <= dimensions or _is_number(values[0]):  # otherwise a phrase
                    raise ValueError(f"line {line_number} is not a word and {dimensions} numbers")
    if word_count < declared_count:
        raise ValueError(f"it ends after {word_count} of its {declared_count} words")


def _match_words(words: Iterable[str], vocabulary: Hashes) -> Iterator[tuple[int, int]]:
    """Yield the index and hash of each of `words` whose lower-case form is in `vocabulary`."""
    folded_words = (classify_characters(to_code_points(word))[1] for word in words)
    hashes = hash_strings(map(from_code_points, folded_words))
    for row in np.flatnonzero(is_in_sorted(vocabulary, hashes)).tolist():
        yield row, int(hashes[row])


def _split_fields(line: str) -> list[str]:
    """Split at spaces and tabs only, since other white space can be a word."""
    return list(filter(None, line.rstrip("\r\n").replace("\t", " ").split(" ")))


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True
