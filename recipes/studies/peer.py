"""The recipe of PAN's winners in 2017 and 2018, on folds of `pan17`."""

import numpy as np

from authorprof.methods.fitting.folds import split_authors
from authorprof.text.markup import strip_html
from benchmarks import peer
from recipes.data import SEED, CorpusLoader
from recipes.studies import Tables
from recipes.studies.pan import COLUMNS, HEADER, LANGUAGES, TRAITS, append_means
from recipes.studies.refitting import FOLD_COUNT


def run_study(loader: CorpusLoader) -> Tables:
    accuracies = dict.fromkeys(COLUMNS, 0.0)
    for lang in LANGUAGES:
        authors = loader.load_corpus(f"pan17/{lang}").authors
        texts = [peer.join_posts(map(strip_html, author.posts)) for author in authors]
        for train_rows, test_rows in split_authors(authors, FOLD_COUNT, SEED):
            vectorizer = peer.make_features()
            train_features = vectorizer.fit_transform([texts[row] for row in train_rows])
            test_features = vectorizer.transform([texts[row] for row in test_rows])
            for trait in TRAITS:
                labels = np.array([author.labels[trait] for author in authors])
                head = peer.fit_head(train_features, labels[train_rows].tolist())
                accuracies[lang, trait] += np.sum(
                    head.predict(test_features) == labels[test_rows]
                ) / len(authors)
    yield "pan17-peer", [HEADER, *append_means({"peer": list(accuracies.values())})]
