"""Finds the authors who state or clearly write another language than a model's.

The tests run from cheap to expensive, and most authors pass the first. A text that is short or
bilingual passes.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import compress

import numpy as np

from authorprof._utils.arrays import (
    BoolArray,
    FloatArray,
    Hashes,
    IntArray,
    compute_offsets,
    is_in_sorted,
)
from authorprof.errors import AuthorprofError
from authorprof.methods.spi.model import parse_ngram_sizes
from authorprof.storage.model import Model
from authorprof.text.characters import to_code_points
from authorprof.text.hashing import hash_ngrams
from authorprof.text.language_identification import (
    STOP_WORD_LANGUAGES,
    STOP_WORDS,
    WordStatistics,
    build_detector_input,
    load_detector,
    sample_text,
)
from authorprof.text.languages import get_equivalent_codes, parse_language_code
from authorprof.text.normalization import POST_END
from authorprof.text.tokens import iter_text_batches

_MIN_CHARACTERS = 60
# A text passes if a prefix of one of these lengths has this many different stop words.
_STOP_WORD_THRESHOLDS = ((250, 3), (700, 4), (2000, 6))
# A text passes if this fraction of its words are stop words of the model's language.
_MIN_STOP_WORD_RATE = 0.03
# At this rate, the stop words of another language are evidence of that language.
_FOREIGN_STOP_WORD_RATE = 0.06
# A text passes if the model knows this fraction of it: without that evidence, and with it. A large
# vocabulary has many foreign words, but a text that it covers almost fully resembles the training
# text, whichever language that was declared to be in.
_MIN_WORD_COVERAGE = (0.4, 0.9)
_MIN_NGRAM_COVERAGE = (0.9, 0.995)
_DETECTOR_MARGIN = 2.0  # see `LanguageDetector.detect`
# An author is bilingual if this fraction of their text is in posts of the model's language.
_MIN_BILINGUAL_FRACTION = 0.25


def find_other_languages(
    model: Model,
    texts: Sequence[str],
    stated_languages: Sequence[str | None],
    only_to_warn: bool = False,
) -> list[str | None]:
    """Return each author's language if it is not the model's, and None otherwise.

    Args:
        model: The model that would predict for the authors.
        texts: Their clean texts.
        stated_languages: The language that each author's file or row states, if any.
        only_to_warn: Whether the authors get a prediction in any case. Stop words then suffice as
            evidence, as a warning does not justify loading the detector.
    """
    stated_others = {lang: find_stated_other_language(model, lang) for lang in {*stated_languages}}
    languages = [stated_others[lang] for lang in stated_languages]
    stop_words = STOP_WORDS.get(model.lang, frozenset())
    indices = [
        index
        for index, text in enumerate(texts)
        if len(text) >= _MIN_CHARACTERS
        and languages[index] is None
        and not _has_leading_stop_words(text, stop_words)
    ]
    written_languages: list[str | None] = []
    for samples in iter_text_batches(sample_text(texts[index]) for index in indices):
        written_languages += _find_written_languages(model, samples, only_to_warn)
    for index, language in zip(indices, written_languages, strict=True):
        languages[index] = language
    return languages


def find_stated_other_language(model: Model, stated: str | None) -> str | None:
    """Return the code of `stated` if it is not the model's language.

    A three-letter code, such as `und`, is not evidence of another language.
    """
    with suppress(AuthorprofError):
        code = parse_language_code(stated)
        if code and len(code) == len(model.lang) == 2:
            return None if code in get_equivalent_codes(model.lang) else code
    return None


def _has_leading_stop_words(text: str, stop_words: frozenset[str]) -> bool:
    """The first test, which needs no tokenizer, and only a prefix of a long text."""
    if len(text) <= _STOP_WORD_THRESHOLDS[0][0]:
        words = text.lower().split()
        return len(stop_words.intersection(words)) >= _MIN_STOP_WORD_RATE * len(words)
    return any(
        len(stop_words.intersection(text[:length].lower().split())) >= min_count
        for length, min_count in _STOP_WORD_THRESHOLDS
    )


def _find_written_languages(
    model: Model, samples: Sequence[str], only_to_warn: bool
) -> list[str | None]:
    """Return the language of each sample that is clearly not the model's, and None otherwise."""
    words = WordStatistics(samples)
    has_foreign_stop_words = words.stop_word_rates.max(axis=1) >= _FOREIGN_STOP_WORD_RATE
    is_suspect = words.character_counts > _MIN_CHARACTERS
    if model.lang in STOP_WORDS:
        column = STOP_WORD_LANGUAGES.index(model.lang)
        is_suspect &= words.stop_word_rates[:, column] < _MIN_STOP_WORD_RATE
    if model.method == "spi":
        coverage: FloatArray = np.ones(len(samples))
        coverage[is_suspect] = _compute_ngram_coverage(model, list(compress(samples, is_suspect)))
        low_threshold, high_threshold = _MIN_NGRAM_COVERAGE
    else:
        coverage = _compute_coverage(model, words.hashes, words.offsets, is_suspect)
        low_threshold, high_threshold = _MIN_WORD_COVERAGE
    if model.lang in STOP_WORDS:  # a large vocabulary has the common ideographs, from a few posts
        coverage[words.has_ideographs] = 0
    is_suspect &= coverage < np.where(has_foreign_stop_words, high_threshold, low_threshold)

    languages = np.full(len(samples), None, object)
    if only_to_warn and model.lang in STOP_WORDS:
        is_evident = is_suspect & has_foreign_stop_words
        columns = words.stop_word_rates[is_evident].argmax(axis=1)
        languages[is_evident] = [STOP_WORD_LANGUAGES[column] for column in columns]
        is_suspect &= ~is_evident
    if is_suspect.any() and load_detector().can_detect(model.lang):
        languages[is_suspect] = _detect_other(model.lang, list(compress(samples, is_suspect)))
    return list(languages)


def _compute_coverage(
    model: Model, hashes: Hashes, offsets: IntArray, is_selected: BoolArray
) -> FloatArray:
    """Return the fraction of each selected text's `hashes` that the model's vocabulary has."""
    lengths = np.diff(offsets)
    is_known = is_selected.repeat(lengths)
    is_known[is_known] = is_in_sorted(model.vocabulary, hashes[is_known])
    coverage: FloatArray = np.diff(compute_offsets(is_known)[offsets]) / np.maximum(lengths, 1)
    return coverage


def _compute_ngram_coverage(model: Model, samples: Sequence[str]) -> list[float]:
    """Return the fraction of the n-grams of each sample's words that an SPI model has."""
    n = parse_ngram_sizes(model.settings["n"])[0]
    ngram_hashes = (
        hash_ngrams(to_code_points(build_detector_input(sample)), n) for sample in samples
    )
    return [
        is_in_sorted(model.vocabulary, hashes).sum() / max(len(hashes), 1)
        for hashes in ngram_hashes
    ]


def _detect_other(lang: str, samples: Sequence[str]) -> list[str | None]:
    """Return the detected language of each sample, or None if it is `lang` or bilingual."""
    authors = [
        [build_detector_input(post) for post in sample.split(POST_END)[:-1]] for sample in samples
    ]
    word_texts = [" ".join(filter(None, posts)) for posts in authors]
    languages = load_detector().detect(word_texts, [lang], _DETECTOR_MARGIN)
    languages = [None if language == lang else language for language in languages]
    suspects = [index for index, posts in enumerate(authors) if languages[index] and len(posts) > 1]
    for index in compress(suspects, _find_bilingual(lang, [authors[index] for index in suspects])):
        languages[index] = None
    return languages


def _find_bilingual(lang: str, authors: Sequence[Sequence[str]]) -> BoolArray:
    """Mark the `authors`, each a list of the detector's inputs, with enough posts in `lang`."""
    posts = [post for author_posts in authors for post in author_posts]
    offsets = compute_offsets(list(map(len, authors)))
    lengths = np.array(list(map(len, posts)), np.int64)
    is_in_lang = np.array(load_detector().detect(posts, [lang], margin=0), object) == lang
    total_lengths = np.diff(compute_offsets(lengths)[offsets])
    lengths_in_lang = np.diff(compute_offsets(lengths * is_in_lang)[offsets])
    return lengths_in_lang >= _MIN_BILINGUAL_FRACTION * total_lengths
