"""The lexicons of the bundled models. All text is made up."""

import numpy as np
import pytest

from authorprof.methods.ensemble.feature_matrices import FeatureMatrices
from authorprof.storage.model import Trait
from authorprof.text.hashing import hash_strings
from recipes.data import LANGUAGES
from recipes.lexicons import load_lexicon, towns
from recipes.studies.variety import load_synthetic_authors
from tests.text.helpers import normalize_posts

VARIETY = Trait("variety", ("brazil", "portugal"), (0.5, 0.5))


@pytest.mark.parametrize("name", [*LANGUAGES, "pt-variety"])
def test_no_feature_indicates_two_labels_of_one_trait(name):
    labels = {}
    for entries in load_lexicon(name).entries:
        for feature in entries.hashes.tolist():
            key = entries.trait, entries.feature_type, feature
            assert labels.setdefault(key, entries.label) == entries.label, entries.category
    assert labels


@pytest.mark.parametrize("country", VARIETY.labels)
def test_portuguese_terms_alone_classify_informal_authors(country):
    lexicon = load_lexicon("pt-variety")
    vocabularies = lexicon.get_hashes()
    texts = list(map(normalize_posts, load_synthetic_authors()[country]))
    weights = lexicon.build_term_weights(VARIETY, vocabularies)
    scores = FeatureMatrices.from_texts(texts, vocabularies).compute_scores(weights)
    assert (scores.argmax(axis=1) == VARIETY.labels.index(country)).all()


def test_town_lexicon_omits_ambiguous_and_common_names(monkeypatch):
    populations = {"onlyhere": {"IE": 9}, "everywhere": {"IE": 5, "US": 5}, "reading": {"IE": 9}}
    counters = {name: towns.Counter(counts) for name, counts in populations.items()}
    monkeypatch.setattr(towns, "_load_populations", lambda is_arabic: counters)
    lexicon = towns.build_town_lexicon({"ireland": "IE"}, False, hash_strings(["reading"]))
    expected = hash_strings(["onlyhere", "#onlyhere", "#reading"])
    assert lexicon.get_hashes()["word"].tolist() == np.sort(expected).tolist()
