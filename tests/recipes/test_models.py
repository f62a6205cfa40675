"""The corpus loader, the ensemble's recipe and the comparison with stored figures."""

import random

import pytest
from click.testing import CliRunner

from authorprof import Author, HeadSpec, Profiler
from authorprof.editions import EDITIONS, PERSONALITY
from authorprof.methods.ensemble.settings import EnsembleSettings
from authorprof.methods.ensemble.transfer import CrossLingualData
from authorprof.records import Corpus
from recipes import data, ensemble, figures, models
from recipes.data import CORPORA, LANGUAGES, CorpusLoader
from recipes.figures import Figure
from recipes.studies.variety import join_posts
from tests.synthetic import make_synthetic_authors


@pytest.mark.parametrize("lang", LANGUAGES)
def test_recipe_has_a_head_for_every_trait_of_its_editions(lang):
    recipe = ensemble.read_recipe(lang)
    specs = [HeadSpec(**head) for head in recipe["head"]]
    for spec in specs:
        spec.validate(EnsembleSettings.parse(recipe.get("settings", {})))
        assert {*spec.corpora, *spec.corpus_weights} <= set(CORPORA[lang])
    for year in range(2014, 2019):
        if lang in EDITIONS[year].languages:
            traits = {trait for spec in specs if year in spec.editions for trait in spec.traits}
            assert traits >= set(EDITIONS[year].get_traits(lang))


def test_single_texts_count_as_one_person_for_every_300_words(tmp_path):
    (tmp_path / "gxg" / "nl").mkdir(parents=True)
    document = f'<doc id="1" genre="news" gender="F">{"woord " * 99}einde</doc>\n'
    (tmp_path / "gxg" / "nl" / "GxG_News.txt").write_text(document * 7)
    authors = CorpusLoader(tmp_path, tmp_path).load_corpus("gxg/News").authors
    assert [author.extra["person"][-1] for author in authors] == list("0001112")
    assert {author.labels["gender"] for author in authors} == {"female"}


def test_posts_are_joined_and_cut_to_a_word_count():
    assert list(join_posts(["a b", "c d", "e f g", "h"], 3)) == [["a b", "c"], ["e f g"]]


def test_only_a_fall_of_over_one_standard_error_is_a_loss():
    stored = dict.fromkeys(["kept", "fallen", "removed"], Figure(0.8, 0.02))
    measured = {"kept": Figure(0.785, 0.02), "fallen": Figure(0.77, 0.02), "new": Figure(0, 0)}
    assert list(figures.iter_losses(stored, measured)) == [
        "fallen: 0.8 -> 0.77 (standard error 0.02)",
        "removed: was 0.8, and is no longer predicted",
    ]


@pytest.mark.parametrize(
    ("truth", "predicted", "expected"),
    [
        (["f", "f", "f", "m"], ["f"] * 4, 0.5),
        (["18-24"] * 3 + ["25-34"], ["18-24"] * 4, 0.75),
        ([0.1, 0.5], [0.2, 0.2], -0.2),
    ],
)
def test_figure_is_the_metric_of_its_kind_of_trait(truth, predicted, expected):
    assert figures.compute_figure(truth, predicted).value == pytest.approx(expected)


def test_command_builds_a_model_and_names_a_loss(tmp_path, monkeypatch):
    def load_corpus(_, name):
        """Return made-up authors in place of each Dutch corpus."""
        rng, authors = random.Random(0), []
        for author in make_synthetic_authors(40, name, "nl"):
            labels = {"gender": author.labels["gender"]}
            labels |= {trait: rng.random() for trait in PERSONALITY if name == "pan15/nl"}
            extra = {"domain": name, "person": author.id}
            authors.append(Author(author.id, author.posts, "nl", labels=labels, extra=extra))
        return Corpus(name, authors, 2015 if name == "pan15/nl" else None)

    build_keywords = ensemble.build_train_keywords
    monkeypatch.setattr(data.CorpusLoader, "load_corpus", load_corpus)
    monkeypatch.setattr(ensemble, "load_word_vectors", lambda *_: None)
    monkeypatch.setattr(
        ensemble, "summarize_language", lambda *_: CrossLingualData(ensemble.MULTILINGUAL_VECTORS)
    )
    monkeypatch.setattr(
        ensemble, "build_train_keywords", lambda *a: build_keywords(*a) | {"transfer": None}
    )
    monkeypatch.setattr(figures, "FIGURES_PATH", tmp_path / "figures.json")
    other_figure = {"spi gxg/News gender": Figure(0.9, 0)}
    figures.write_figures({"ensemble gxg/News gender": Figure(1.5, 0.01)} | other_figure)

    arguments = [str(tmp_path), "--lang=nl", "--method=ensemble", f"--output={tmp_path / 'model'}"]
    result = CliRunner().invoke(models.build_models, arguments)
    assert result.exit_code == 1
    assert "ensemble gxg/News gender: 1.5 -> 1.0" in result.output
    assert list(Profiler.load("nl", model=tmp_path / "model").traits) == ["gender"]
    assert "open" in Profiler.load("nl", model=tmp_path / "model", edition=2015).traits

    result = CliRunner().invoke(models.build_models, [*arguments, "--only=compare", "--accept"])
    assert result.exit_code == 0
    stored = figures.read_figures()
    assert stored["ensemble gxg/News gender"].value == 1
    assert stored.items() >= other_figure.items()
