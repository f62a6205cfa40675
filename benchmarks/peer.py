"""The recipe that won PAN 2017 and 2018, as a scikit-learn user writes it.

    python benchmarks/peer.py train CORPUS/en model.pickle
    python benchmarks/peer.py predict INPUT/en model.pickle OUT
    python benchmarks/peer.py predict-csv posts.csv model.pickle predictions.csv
    python benchmarks/peer.py fold CORPUS/en 5

It imports nothing from authorprof, so that the two are measured independently.
"""

import argparse
import csv
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from inspect import signature
from pathlib import Path
from typing import Any

from lxml import etree
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC

NGRAMS = (("word", (1, 2)), ("char", (3, 5)))
MIN_DF = 2
PERSONALITY = ("extroverted", "stable", "agreeable", "conscientious", "open")


def make_features() -> Any:
    """Return a vectorizer that concatenates tf-idf over word n-grams and character n-grams."""
    return make_union(
        *(
            TfidfVectorizer(analyzer=unit, ngram_range=sizes, min_df=MIN_DF, sublinear_tf=True)
            for unit, sizes in NGRAMS
        )
    )


def fit_head(features: Any, labels: Sequence[str | float]) -> Any:
    """Fit a linear SVM to categorical `labels`, or a ridge regression to numeric ones."""
    head = LinearSVC(random_state=0) if isinstance(labels[0], str) else Ridge()
    return head.fit(features, labels)


def join_posts(posts: Iterable[str]) -> str:
    return "\n".join(posts)


def read_text(path: Path) -> str:
    root = etree.fromstring(path.read_bytes(), etree.XMLParser(recover=True, huge_tree=True))
    return join_posts(document.text or "" for document in root.iter("document"))


def read_corpus(directory: Path) -> tuple[list[str], dict[str, Sequence[str | float]]]:
    """Return the texts, and the labels by output attribute, of a corpus of 2014 to 2017."""
    lines = (directory / "truth.txt").read_text().splitlines()
    ids, genders, groups, *personality = zip(*sorted(x.split(":::") for x in lines), strict=True)
    labels: dict[str, Sequence[str | float]] = {"gender": genders}
    if len(set(groups)) > 1:  # Italian and Dutch have only a placeholder for age
        labels["age_group" if "-" in groups[0] else "variety"] = groups
    for trait, values in zip(PERSONALITY, personality, strict=False):
        labels[trait] = [float(value) for value in values]
    return [read_text(directory / f"{author_id}.xml") for author_id in ids], labels


def train_model(corpus_directory: Path, model_path: Path) -> None:
    texts, labels = read_corpus(corpus_directory)
    vectorizer = make_features()
    features = vectorizer.fit_transform(texts)
    heads = {trait: fit_head(features, values) for trait, values in labels.items()}
    with model_path.open("wb") as file:
        pickle.dump((vectorizer, heads), file, pickle.HIGHEST_PROTOCOL)


def predict_texts(texts: Iterable[str], model_path: Path) -> dict[str, Any]:
    """Return, for each trait, an array of labels of shape (n_texts,)."""
    with model_path.open("rb") as file:
        vectorizer, heads = pickle.load(file)
    features = vectorizer.transform(list(texts))
    return {trait: head.predict(features) for trait, head in heads.items()}


def predict_pan(input_directory: Path, model_path: Path, output_directory: Path) -> None:
    paths = sorted(input_directory.glob("*.xml"))
    predictions = predict_texts(map(read_text, paths), model_path)
    output_directory.mkdir(parents=True, exist_ok=True)
    for index, path in enumerate(paths):
        labels = {trait: str(values[index]) for trait, values in predictions.items()}
        author = etree.Element("author", {"id": path.stem, "lang": input_directory.name} | labels)
        (output_directory / path.name).write_bytes(etree.tostring(author))


def predict_csv(input_path: Path, model_path: Path, output_path: Path) -> None:
    """Predict every author of a table with the columns `author` and `text`, in any language."""
    posts_by_author = defaultdict(list)
    with input_path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            posts_by_author[row["author"]].append(row["text"])
    predictions = predict_texts(map(join_posts, posts_by_author.values()), model_path)
    with output_path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["author", *predictions])
        writer.writerows(zip(posts_by_author, *predictions.values(), strict=True))


def score_fold(corpus_directory: Path, fold_count: int) -> None:
    """Fit and score one fold of a cross-validation with `fold_count` folds."""
    texts, labels = read_corpus(corpus_directory)
    train_indices = [index for index in range(len(texts)) if index % fold_count]
    vectorizer = make_features()
    train_features = vectorizer.fit_transform([texts[index] for index in train_indices])
    test_features = vectorizer.transform(texts[::fold_count])
    for trait, values in labels.items():
        head = fit_head(train_features, [values[index] for index in train_indices])
        print(trait, head.score(test_features, values[::fold_count]))


COMMANDS: dict[str, Callable[..., None]] = {
    "train": train_model,
    "predict": predict_pan,
    "predict-csv": predict_csv,
    "fold": score_fold,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Train or run the peer on one language.")
    subparsers = parser.add_subparsers(required=True)
    for command_name, command in COMMANDS.items():
        subparser = subparsers.add_parser(command_name)
        subparser.set_defaults(command=command)
        for name, parameter in signature(command).parameters.items():
            subparser.add_argument(name, type=parameter.annotation)
    arguments = vars(parser.parse_args())
    arguments.pop("command")(**arguments)


if __name__ == "__main__":
    main()
