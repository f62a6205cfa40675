"""English DE+SVM as a plain script of gensim, NLTK and scikit-learn, with authorprof's settings.

    python benchmarks/de_svm_baseline.py train CORPUS/en model.pickle
    python benchmarks/de_svm_baseline.py predict INPUT/en model.pickle OUT

It learns the gender of a PAN 2017 or 2018 corpus, and gives gensim every available core. It
imports nothing from authorprof, so that the two are measured independently.
"""

import json
import lzma
import math
import os
import pickle
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gensim.models import Word2Vec
from lxml import etree
from nltk.tag.perceptron import PerceptronTagger
from nltk.tokenize import TweetTokenizer
from sklearn.svm import SVC

TAGGER_PATH = Path(__file__).parents[1] / "model" / "en" / "tagger" / "perceptron.json.xz"
TARGET_TOKEN_COUNT = 20_000_000
TAG_SAMPLE_TOKEN_COUNT = 1_000_000
VOCABULARY_SIZE = 19_000
MIN_AUTHOR_COUNT = 5

Document = list[tuple[str, str]]
"""An author's lower-case words, each with its POS tag."""


@dataclass
class Model:
    word_vectors: dict[str, Any]
    tag_vectors: Any
    idf: dict[str, float]
    svm: Any

    def embed_document(self, document: Document) -> Any:
        """Return the tf-idf-weighted mean of the word vectors, each joined with its tag's."""
        pairs = [
            (word, tag) for word, tag in document if word in self.idf and tag in self.tag_vectors
        ]
        counts = Counter(word for word, _ in pairs)
        weights = [
            (1 + math.log(counts[word])) / counts[word] * self.idf[word] for word, _ in pairs
        ]
        word_vectors = np.array([self.word_vectors[word] for word, _ in pairs])
        tag_vectors = self.tag_vectors[[tag for _, tag in pairs]]
        return np.average(np.hstack([word_vectors, tag_vectors]), axis=0, weights=weights)


def read_documents(paths: list[Path]) -> list[Document]:
    tagger = PerceptronTagger.decode_json_obj(json.loads(lzma.decompress(TAGGER_PATH.read_bytes())))
    tokenizer = TweetTokenizer()
    return [
        [
            (word.lower(), tag)
            for post in etree.parse(path).iter("document")
            for word, tag in tagger.tag(tokenizer.tokenize(post.text or ""))
        ]
        for path in paths
    ]


def train_skip_gram(sentences: list[list[str]], **settings: Any) -> Any:
    workers = os.process_cpu_count()
    return Word2Vec(sentences, sg=1, alpha=0.05, min_count=1, workers=workers, **settings).wv


def train_model(corpus_directory: Path, model_path: Path) -> None:
    truth = [
        line.split(":::")
        for line in next(corpus_directory.glob("*.txt")).read_text().split("\n")
        if line
    ]
    paths = {path.stem: path for path in corpus_directory.rglob("*.xml")}
    documents = read_documents([paths[fields[0]] for fields in truth])
    author_counts = Counter(word for document in documents for word in dict(document))
    sentences = [
        [word for word, _ in document if author_counts[word] >= MIN_AUTHOR_COUNT]
        for document in documents
    ]
    epochs = min(max(round(TARGET_TOKEN_COUNT / sum(map(len, sentences))), 5), 30)
    word_vectors = train_skip_gram(
        sentences, vector_size=300, window=10, sample=1e-4, epochs=epochs
    )
    sample_size = np.searchsorted(np.cumsum(list(map(len, documents))), TAG_SAMPLE_TOKEN_COUNT) + 1
    tag_sentences = [[tag for _, tag in document] for document in documents[:sample_size]]
    tag_vectors = train_skip_gram(tag_sentences, vector_size=20, window=5, sample=1e-3, epochs=5)

    idf = {
        word: math.log(len(documents) / count)
        for word, count in author_counts.most_common(VOCABULARY_SIZE)
        if count >= MIN_AUTHOR_COUNT
    }
    svm = SVC(kernel="poly", degree=2, C=10, gamma=1, coef0=0)
    model = Model({word: word_vectors[word] for word in idf}, tag_vectors, idf, svm)
    svm.fit(list(map(model.embed_document, documents)), [fields[1] for fields in truth])
    model_path.write_bytes(pickle.dumps(model))


def predict_authors(input_directory: Path, model_path: Path, output_directory: Path) -> None:
    model = pickle.loads(model_path.read_bytes())
    paths = sorted(input_directory.rglob("*.xml"))
    genders = model.svm.predict(list(map(model.embed_document, read_documents(paths))))
    output_directory.mkdir(parents=True, exist_ok=True)
    for path, gender in zip(paths, genders, strict=True):
        element = etree.Element("author", id=path.stem, lang="en", gender=gender)
        (output_directory / path.name).write_bytes(etree.tostring(element))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["train", corpus, model_file]:
            train_model(Path(corpus), Path(model_file))
        case ["predict", corpus, model_file, output]:
            predict_authors(Path(corpus), Path(model_file), Path(output))
        case _:
            sys.exit(__doc__)
