"""Identifies the language of clean texts: by stop words if they are decisive, else by py3langid.

py3langid's model takes as long to load as 10,000 tweets take to predict, so it is loaded on
first use.
"""

import lzma
import math
import re
import struct
from collections.abc import Collection, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from unicodedata import normalize

import numpy as np

from authorprof._utils.arrays import FloatArray, IntArray, NamedArrays, compute_offsets
from authorprof.text.characters import LETTER, is_ideograph
from authorprof.text.hashing import HashIndex, hash_strings
from authorprof.text.languages import MACROLANGUAGES, get_equivalent_codes
from authorprof.text.normalization import POST_END, normalize_authors
from authorprof.text.sparse import CsrMatrix
from authorprof.text.tokens import Tokens, iter_text_batches

_MAX_SAMPLE_POSTS = 30
_MAX_SAMPLE_CHARACTERS = 3000
# A hashtag is skipped. `\w` lacks the combining marks, which the scripts of South Asia need.
_WORD = r"#\w+|([^\W\d_](?:[^\W\d_]|['\u0300-\u036f\u0900-\u0963\u0980-\u0ecf])*+)"

# Very frequent words that are rare in related languages. Together they are 10% to 25% of a text.
_STOP_WORD_LISTS = {
    "ar": "في فى على علي اللي إلى الى هذا هذه كان أن ان لا يا كل مع عن بس مش ولا انا أنا التي الذي "
    "اللهم ده دي إن لي لك شي اذا إذا لو بعد حتى انت",
    "de": "der und ich nicht ist ein eine mit auf für auch sich zu von sehr wir aber noch nur hat "
    "wird sind dem im bei nach wenn oder schon habe mir mich wurde das einen kann",
    "en": "the and to you that it for with this my your are have be at but not just what they from "
    "about out up our it's i'm don't if how when all can who get like his she were been would very",
    "es": "el y los las pero muy más hay yo cuando sus hoy ya qué eso esto estoy tiene hace ahora "
    "bien gracias después también mucho nadie siempre fue soy ni tengo aquí usted hasta donde "
    "hacer puede sin así quiero",
    "fr": "et est pas pour je une dans qui sur avec au du ce vous nous très c'est j'ai sont cette "
    "aux tout été elle mon fait bien être à",
    "it": "di che è per non sono della gli anche più ho ci nel alla questo molto tutto tutti dei "
    "delle perché essere cosa ed hanno fatto sempre oggi grazie sul nella",
    "nl": "het een ik niet dat op voor met zijn maar ook naar bij nog wel aan dit mijn heb wat uit "
    "geen heeft weer om als ze deze goed wordt van jij echt zo",
    "pt": "não é um uma com em eu pra meu minha muito você isso os ao ele ela tem foi já também "
    "são seu sua mas pelo pela até bem hoje vai tá só essa esse nao do dos na nas mais ou",
}
STOP_WORDS = {lang: frozenset(words.split()) for lang, words in _STOP_WORD_LISTS.items()}
STOP_WORD_LANGUAGES = tuple(STOP_WORDS)
# Afrikaans and Galician share many stop words with a language above, but these are their own.
_RELATED_LANGUAGE_WORDS = (
    "nie ek jy vir hulle baie hierdie unha moi coa polo tamén xa máis súa cando"
)

# Stop words are decisive if a language has this many different ones, they are this fraction of the
# words, and no other language's are more than this fraction as frequent.
_MIN_DISTINCT_STOP_WORDS = 4
_MIN_STOP_WORD_RATE = 0.1
_MAX_RUNNER_UP_RATIO = 0.25

# Margins are differences of log-likelihoods, divided by the square root of the length in bytes.
_CANDIDATE_MARGIN = 1.0
# Lengths of a text's words in UTF-8.
_MIN_BYTES = 10
_MIN_BYTES_WITHOUT_CANDIDATE = 25

# The header of a member of a zip file: a signature, and the lengths of its name and extra field.
_ZIP_HEADER = struct.Struct("<4s22xHH")
_ZIP_SIGNATURE = b"PK\3\4"


def identify_author_languages(
    posts: Sequence[str], offsets: IntArray, candidates: Collection[str] = ()
) -> list[str | None]:
    """Call `identify_languages` on a normalized sample of each author's raw posts.

    Author i has `posts[offsets[i]:offsets[i + 1]]`.
    """
    samples = (
        [
            post[:_MAX_SAMPLE_CHARACTERS]
            for post in posts[start : end : (end - start) // _MAX_SAMPLE_POSTS or 1]
        ]
        for start, end in pairwise(offsets.tolist())
    )
    return identify_languages(normalize_authors(samples).texts, candidates)


def identify_languages(texts: Sequence[str], candidates: Collection[str] = ()) -> list[str | None]:
    """Return the language of each clean text, or None if it is too short to identify.

    If the evidence is ambiguous, one of `candidates` is preferred to another language.
    """
    languages: list[str | None] = []
    for samples in iter_text_batches(map(sample_text, texts)):
        batch_languages = _identify_by_stop_words(WordStatistics(samples))
        indices = [index for index, language in enumerate(batch_languages) if language is None]
        word_texts = [build_detector_input(samples[index]) for index in indices]
        for index, language in zip(
            indices, _identify_by_detector(word_texts, candidates), strict=True
        ):
            batch_languages[index] = language
        languages += batch_languages
    return languages


def sample_text(text: str) -> str:
    """Return a clean text of bounded length, with posts from all parts of `text`."""
    if text.count(POST_END) <= 1 and len(text) <= _MAX_SAMPLE_CHARACTERS:
        return text
    posts = text.removesuffix(POST_END).split(POST_END)
    posts = posts[:: math.ceil(len(posts) / _MAX_SAMPLE_POSTS)]
    max_post_length = _MAX_SAMPLE_CHARACTERS // len(posts)
    return "".join(post[:max_post_length] + POST_END for post in posts)


def build_detector_input(text: str) -> str:
    """Return the detector's input: the words of `text` in lower case, without hashtags."""
    words = re.findall(_WORD, normalize("NFKC", text).lower().replace("’", "'"))
    return " ".join(filter(None, words))


class WordStatistics:
    """The words of a batch of clean texts: their tokens of letters, without hashtags.

    Attributes:
        hashes: Shape (n_words,). The hash of each word's folded form.
        offsets: Shape (n_texts + 1,). Text i has words `offsets[i]:offsets[i + 1]`.
        character_counts: Shape (n_texts,). The length of each text's words, joined by spaces.
        has_ideographs: Shape (n_texts,). Whether a text has a CJK ideograph, which is one word.
        stop_word_rates: Shape (n_texts, n_languages), for `STOP_WORD_LANGUAGES`. The fraction of
            each text's words that are stop words of each language.
        distinct_stop_word_counts: The same shape. The number of different stop words.
        has_related_language: Shape (n_texts,). Whether a text has a word of a language that the
            stop words cannot tell from one of `STOP_WORD_LANGUAGES`.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        tokens = Tokens(texts)
        is_spaced_word = tokens.character_classes.take(tokens.starts) == LETTER
        word_indices = np.flatnonzero(
            is_spaced_word | is_ideograph(tokens.code_points.take(tokens.starts))
        )
        self.hashes = tokens.hashes.take(word_indices)
        self.offsets = word_indices.searchsorted(tokens.offsets)
        lengths = (tokens.ends - tokens.starts + is_spaced_word).take(word_indices)
        self.character_counts = np.diff(compute_offsets(lengths)[self.offsets])
        is_ideographic = ~is_spaced_word.take(word_indices)
        self.has_ideographs = np.diff(compute_offsets(is_ideographic)[self.offsets]) > 0

        index, membership = _build_stop_word_table()
        counts = CsrMatrix.count_occurrences(index.find(self.hashes), self.offsets, index.size)
        word_counts = np.maximum(np.diff(self.offsets), 1)
        self.stop_word_rates = counts.dot(membership)[:, :-1] / word_counts[:, None]
        distinct_counts = counts.with_data(np.ones_like(counts.data)).dot(membership)
        self.distinct_stop_word_counts = distinct_counts[:, :-1]
        self.has_related_language = distinct_counts[:, -1] > 0


@cache
def _build_stop_word_table() -> tuple[HashIndex, FloatArray]:
    """Return an index of all listed words, and their membership in each list.

    The membership has shape (n_words, n_languages + 1). The related languages are the last column.
    """
    word_lists = [*STOP_WORDS.values(), _RELATED_LANGUAGE_WORDS.split()]
    hashes_by_list = list(map(hash_strings, word_lists))
    hashes = np.unique(np.concatenate(hashes_by_list))
    membership = np.column_stack([np.isin(hashes, members) for members in hashes_by_list])
    return HashIndex(hashes), membership.astype(np.float32)


class LanguageDetector:
    """py3langid's naive Bayes model over byte n-grams, evaluated for many texts at once.

    The library scores one text at a time in Python, and its loader needs a writable temporary
    directory, so this class reads the model's arrays itself.
    """

    def __init__(self) -> None:
        from py3langid.langid import MODEL_DIR, MODEL_FILE

        arrays = _read_compressed_arrays(MODEL_DIR / MODEL_FILE)
        # An Aho-Corasick automaton finds the n-grams. Its states share rows of transitions.
        self._transitions = arrays["nextmove"]
        self._row_starts = arrays["nextmove_row"].astype(np.int32) << 8
        self._state_features = arrays["out_feat"]  # -1 if no n-gram ends in the state
        self._log_likelihoods = arrays["ptc"]  # (n_features, n_classes)
        self._log_priors = arrays["pc"]
        classes = arrays["classes"].tolist()
        self._class_languages = [MACROLANGUAGES.get(code, code) for code in classes]

    def can_detect(self, lang: str) -> bool:
        """Whether the model has a class for `lang`."""
        return bool(self._find_classes(lang))

    def detect(
        self, word_texts: Sequence[str], candidates: Collection[str], margin: float
    ) -> list[str | None]:
        """Return the language of each result of `build_detector_input`, or None without n-grams.

        The likeliest of `candidates` is returned unless another language leads it by `margin`
        times the square root of the text's length in bytes.
        """
        encoded_texts = [text.encode() for text in word_texts]
        counts = self._count_ngrams(encoded_texts)
        scores = counts.with_data(np.log1p(counts.data)).dot(self._log_likelihoods)
        scores += self._log_priors
        scores[:, self._find_classes("zxx")] = -np.inf  # the class for "no language"
        languages = np.array(self._class_languages, object)[scores.argmax(axis=1)]
        if candidates := sorted(filter(self.can_detect, candidates)):
            candidate_scores = self._score_candidates(scores, candidates)
            byte_counts = np.array(list(map(len, encoded_texts)))
            lead = scores.max(axis=1) - candidate_scores.max(axis=1)
            best_candidates = np.array(candidates, object)[candidate_scores.argmax(axis=1)]
            languages = np.where(lead <= margin * np.sqrt(byte_counts), best_candidates, languages)
        languages[counts.row_lengths == 0] = None
        return list(languages)

    def _score_candidates(self, scores: FloatArray, candidates: Sequence[str]) -> FloatArray:
        """Reduce `scores` from shape (n_texts, n_classes) to (n_texts, n_candidates)."""
        columns = [scores[:, self._find_classes(lang)].max(axis=1) for lang in candidates]
        return np.column_stack(columns)

    def _find_classes(self, lang: str) -> list[int]:
        codes = get_equivalent_codes(lang)
        return [index for index, code in enumerate(self._class_languages) if code in codes]

    def _count_ngrams(self, encoded_texts: Sequence[bytes]) -> CsrMatrix:
        """Run the automaton at all positions at once, and count the n-grams of each text.

        A state depends only on the last few bytes, so repeated steps soon reach a fixed point.
        """
        text_bytes = np.frombuffer(b"".join(encoded_texts), np.uint8)
        offsets = compute_offsets(list(map(len, encoded_texts)))
        states = np.zeros(len(text_bytes), self._transitions.dtype)
        while True:
            previous_states = np.concatenate([np.zeros(1, states.dtype), states])
            previous_states[offsets] = 0  # each text begins in the start state
            rows = self._row_starts.take(previous_states[:-1])
            next_states = self._transitions.take(rows + text_bytes)
            if np.array_equal(next_states, states):
                break
            states = next_states
        features, feature_count = self._state_features.take(states), len(self._log_likelihoods)
        feature_ids = np.where(features < 0, feature_count, features)
        return CsrMatrix.count_occurrences(feature_ids, offsets, feature_count)


@cache
def load_detector() -> LanguageDetector:
    """Return the process's one `LanguageDetector`."""
    return LanguageDetector()


def _read_compressed_arrays(path: Path) -> NamedArrays:
    """Read an .npz.xz file in one pass. `np.load` seeks, so it would need two copies in memory."""
    arrays: NamedArrays = {}
    with lzma.open(path) as file:
        while True:
            signature, name_length, extra_length = _ZIP_HEADER.unpack(file.read(_ZIP_HEADER.size))
            if signature != _ZIP_SIGNATURE:  # the zip file's directory follows its members
                return arrays
            name = file.read(name_length + extra_length)[:name_length].decode()
            arrays[name.removesuffix(".npy")] = np.lib.format.read_array(file)


def _identify_by_stop_words(words: WordStatistics) -> list[str | None]:
    """Return the language of each text whose stop words are decisive, and None for the others."""
    best_columns = words.stop_word_rates.argmax(axis=1)
    runner_up_rates, best_rates = np.sort(words.stop_word_rates, axis=1)[:, -2:].T
    distinct_counts = words.distinct_stop_word_counts[np.arange(len(best_columns)), best_columns]
    is_decisive = (
        (distinct_counts >= _MIN_DISTINCT_STOP_WORDS)
        & (best_rates >= _MIN_STOP_WORD_RATE)
        & (runner_up_rates <= _MAX_RUNNER_UP_RATIO * best_rates)
        & ~words.has_related_language
    )
    languages = np.array([*STOP_WORD_LANGUAGES, None], object)
    return list(languages[np.where(is_decisive, best_columns, -1)])


def _identify_by_detector(word_texts: list[str], candidates: Collection[str]) -> list[str | None]:
    byte_counts = [len(text.encode()) for text in word_texts]
    if max(byte_counts, default=0) < _MIN_BYTES:
        return [None] * len(word_texts)
    languages = load_detector().detect(word_texts, candidates, _CANDIDATE_MARGIN)
    return [
        language
        if byte_count >= (_MIN_BYTES if language in candidates else _MIN_BYTES_WITHOUT_CANDIDATE)
        else None
        for language, byte_count in zip(languages, byte_counts, strict=True)
    ]
