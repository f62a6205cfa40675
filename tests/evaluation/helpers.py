"""Builds evaluations and made-up runs for the tests of `authorprof.evaluation`."""

from authorprof import Author, evaluate
from authorprof.records import Profile
from tests.synthetic import make_synthetic_authors

AUTHORS = make_synthetic_authors(30)


def score_columns(edition=None, langs=None, **traits):
    """Evaluate a (truth, predictions) pair of sequences for each trait. None is no value."""
    author_count = len(next(iter(traits.values()))[0])

    def get_labels(side, index):
        labels = {trait: columns[side][index] for trait, columns in traits.items()}
        return {trait: label for trait, label in labels.items() if label is not None}

    langs = langs or ["en"] * author_count
    authors = [Author(str(i), (), langs[i], labels=get_labels(0, i)) for i in range(author_count)]
    return evaluate(authors, [Profile(get_labels(1, i)) for i in range(author_count)], edition)


def make_columns(outcomes):
    """Return a (truth, predictions) pair that is correct where `outcomes` is true."""
    return ["a"] * len(outcomes), ["a" if is_correct else "b" for is_correct in outcomes]


def write_pan_run(directory, wrong_count):
    """Write a run for `AUTHORS` that is correct except for the gender of the first few."""
    (directory / "en").mkdir(parents=True)
    for index, author in enumerate(AUTHORS):
        gender = AUTHORS[index + (index < wrong_count)].labels["gender"]
        variety = author.labels["variety"]
        xml = f'<author id="{author.id}" lang="en" gender="{gender}" variety="{variety}"/>'
        (directory / "en" / f"{author.id}.xml").write_text(xml)
    return directory


def write_tables(directory, truth, run):
    """Write two CSV files, and return the options of `evaluate` that name them."""
    (directory / "truth.csv").write_text(truth)
    (directory / "run.csv").write_text(run)
    return "-p", directory / "run.csv", "-t", directory / "truth.csv"
