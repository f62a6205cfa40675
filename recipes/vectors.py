"""The skip-gram word vectors of the bundled models, which are trained once and cached."""

import hashlib
from dataclasses import replace

import numpy as np

from authorprof.methods.fitting.skipgram import SkipGramSettings, train_vectors
from authorprof.methods.fitting.vectors import WordVectors
from authorprof.text.normalization import normalize_authors
from recipes.data import CORPORA, SEED, CorpusLoader

VECTOR_CORPORA = CORPORA | {
    # The other genres of these languages are left out, so that studies can use them as unseen text.
    # `pan15` is 2% to 4% of a language's text, so it is repeated for that edition's heads.
    "en": ("pan17/en", *["pan15/en"] * 5),
    "es": ("pan17/es", "pan15/es"),
    "ar": ("pan17/ar",),
    "it": (*CORPORA["it"], *["pan15/it"] * 15),
    "nl": (*CORPORA["nl"], *["pan15/nl"] * 15),
}
_SETTINGS = SkipGramSettings(window=30, sample=3e-5, epochs=5, negative=2)
"""A wide window groups the words that the same authors use, which suits their mean vectors."""
_SETTINGS_BY_LANG = {"en": replace(_SETTINGS, learning_rate=0.025)}


def load_word_vectors(loader: CorpusLoader, lang: str) -> WordVectors:
    """Return the vectors of the `VECTOR_CORPORA` of `lang`, which are trained on a cache miss."""
    corpora = map(loader.load_corpus, VECTOR_CORPORA[lang])
    texts = normalize_authors(author.posts for corpus in corpora for author in corpus.authors).texts
    settings = _SETTINGS_BY_LANG.get(lang, _SETTINGS)
    digest = hashlib.sha256(repr((settings, SEED, texts)).encode()).hexdigest()
    path = loader.cache_directory / f"vectors-{lang}-{digest[:12]}.npz"
    if not path.exists():
        vectors = train_vectors(texts, settings, SEED)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, hashes=vectors.hashes, matrix=vectors.matrix)
    return WordVectors(**np.load(path))
