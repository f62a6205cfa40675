"""The manifest's keys are fixed, and prediction follows what they say."""

import json
import pickle
import shutil
from dataclasses import replace

import pytest

from authorprof import AuthorprofError, HeadSpec, Profiler, train
from authorprof.storage import store
from authorprof.storage.manifest import FORMAT_VERSION, Manifest
from authorprof.storage.store import Archive
from authorprof.text.normalization import TextSettings
from tests.files import read_directory
from tests.synthetic import SMALL_SETTINGS, make_synthetic_authors

AUTHORS = make_synthetic_authors(12)


def update_manifest(directory, **fields):
    (path,) = directory.rglob("manifest.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


@pytest.fixture
def directory(tmp_path):
    """A model with heads for three traits in PAN 2017, and a default head for gender."""
    heads = [
        HeadSpec(["gender", "variety", "height"], editions=[2017], is_default=False),
        HeadSpec(["gender"], editions=[2018]),
    ]
    train(AUTHORS, "spi", heads=heads).save(tmp_path)
    return tmp_path


def test_the_keys_of_format_3_are_fixed(tmp_path):
    train(AUTHORS, "spi", heads=[HeadSpec(["gender"], editions=[2018])]).save(tmp_path)
    fields = json.loads((tmp_path / "en/spi/manifest.json").read_bytes())
    assert (tmp_path / "en/spi" / fields.pop("arrays")).is_file()
    assert fields.pop("settings").items() >= {"n": "3", "L": 8000, "measure": "spi"}.items()
    assert tuple(fields["text"]) == TextSettings._fields
    assert fields == {
        "format": 3,
        "lang": "en",
        "method": "spi",
        "text": {
            "plain_letters": True,
            "pan_masks": True,
            "word_masks": True,
            "keep_quotes": False,
            "plain_markup": True,
            "digit_masks": True,
        },
        "features": [],
        "parts": [
            {
                "traits": [{"name": "gender", "labels": ["female", "male"], "prior": [0.5, 0.5]}],
                "editions": [2018],
                "corpora": ["authors"],
                "authors": 12,
                "general": True,
            }
        ],
    }


def test_the_files_do_not_depend_on_the_author_ids(tmp_path):
    renamed = [replace(author, id=f"handle{author.id}") for author in AUTHORS]
    train(AUTHORS, "spi").save(tmp_path / "first")
    train(renamed, "spi").save(tmp_path / "second")
    assert read_directory(tmp_path / "first") == read_directory(tmp_path / "second")


def test_a_training_author_is_recognized_by_their_whole_text_in_any_order(directory):
    profiler, author = Profiler.load(model=directory), AUTHORS[0]
    assert profiler.count_trained([replace(author, id="other", posts=author.posts[::-1])]) == 1
    assert profiler.count_trained([replace(author, posts=author.posts[1:])]) == 0


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"format": FORMAT_VERSION + 1}, f"format {FORMAT_VERSION + 1}"),
        ({"features": ["word", "rhyme"]}, "rhyme"),
        ({"text": {"stemming": True}}, "stemming"),
        ({"text": {"plain_letters": "some"}}, "some"),
        ({"method": "oracle"}, "oracle"),
    ],
)
def test_a_manifest_of_a_later_version_asks_for_an_upgrade(directory, fields, expected):
    update_manifest(directory, **fields)
    with pytest.raises(AuthorprofError, match=f"{expected}.*upgrade authorprof"):
        Profiler.load(model=directory)


def test_an_ensemble_counts_only_the_feature_types_in_its_manifest(tmp_path):
    train(AUTHORS, **SMALL_SETTINGS["ensemble"]).save(tmp_path)

    def get_feature_types():
        explanation = Profiler.load(model=tmp_path).explain(AUTHORS[0])
        return {contribution.kind for contribution in explanation.contributions}

    assert get_feature_types() >= {"word", "pair"}
    update_manifest(tmp_path, features=["word"])
    assert get_feature_types() == {"word"}


def test_text_is_normalized_with_the_settings_in_the_manifest(trained, tmp_path):
    trained.save(tmp_path)
    for settings in ({}, {"plain_letters": True}):
        update_manifest(tmp_path, text=settings)
        Profiler.load(model=tmp_path).save(tmp_path)
        profiler = Profiler.load(model=tmp_path)
        bold, plain = profiler.predict([["the 𝐯iolin"], ["the violin"]])
        assert (bold == plain) == bool(settings)
        assert (profiler.explain(["𝐯iolin"]).posts[0][0][0] == "violin") == bool(settings)


@pytest.mark.parametrize(("edition", "trait_count"), [(None, 1), (2017, 3), (2018, 1), (2020, 1)])
def test_a_non_default_head_group_is_used_only_for_its_editions(directory, edition, trait_count):
    assert len(Profiler.load(model=directory, edition=edition).traits) == trait_count


def test_a_model_with_no_default_head_group_uses_all_of_them(directory):
    model = store.load_model(directory / "en/spi")
    assert len(Profiler(model._replace(head_groups=model.head_groups[:1])).traits) == 3


def test_find_head_matches_aliases_and_prefers_a_default_head(directory):
    model = store.load_model(directory / "en/spi")
    head_group, trait = model.find_head("Sex")
    assert (head_group.is_default, trait.name) == (True, "gender")
    assert model.find_head("party") is None


def test_only_the_head_groups_in_use_are_read_and_only_once(directory, monkeypatch):
    sections, read_section = [], Archive.read_section

    def record_section(archive, section):
        sections.append(section)
        return read_section(archive, section)

    monkeypatch.setattr(Archive, "read_section", record_section)
    Profiler.load(model=directory).predict(AUTHORS)
    assert sections == ["shared", "authors", 1]


@pytest.mark.parametrize("is_pickled", [False, True])
def test_a_loaded_model_survives_retraining(directory, tmp_path_factory, is_pickled):
    expected = Profiler.load(model=directory, edition=2017).predict(AUTHORS)
    profiler, copy_directory = Profiler.load(model=directory), tmp_path_factory.mktemp("copy")
    train(AUTHORS, "spi", L=20).save(directory)
    shutil.rmtree(directory)
    (pickle.loads(pickle.dumps(profiler)) if is_pickled else profiler).save(copy_directory)
    assert Profiler.load(model=copy_directory, edition=2017).predict(AUTHORS) == expected


def test_a_model_that_is_replaced_while_it_is_opened_gives_the_new_one(directory, monkeypatch):
    pending = [train(AUTHORS, "spi", L=20)]
    monkeypatch.setattr(
        Manifest, "check_supported", lambda *_: pending and pending.pop().save(directory)
    )
    assert store.load_model(directory / "en/spi").settings["L"] == 20


def test_the_error_for_an_unknown_method_lists_the_methods():
    with pytest.raises(AuthorprofError, match="'svm'.* ensemble, de-svm, spi$"):
        Profiler.load("en", "svm")


def test_models_lists_the_editions_and_corpora_of_each_head(directory, cli):
    lines = cli("models", "--model", directory).stdout.splitlines()
    assert [" ".join(line.split()) for line in lines[-2:]] == [
        "en spi gender variety height 2017 authors 12",
        "en spi gender default 2018 authors 12",
    ]
    assert Profiler.load(model=directory).trained_on == {"gender": (("authors",), 12)}
