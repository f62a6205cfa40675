"""Models of formats 1 and 2 open whole. The fixtures must never be rebuilt."""

import json
import shutil

import numpy as np
import pytest

from authorprof import AuthorprofError, Profiler, train
from authorprof.methods import METHODS
from authorprof.storage import store
from authorprof.storage.manifest import FORMAT_VERSION
from authorprof.text.features import FEATURE_EXTRACTORS, extract_words
from tests.files import TEST_DATA
from tests.synthetic import make_synthetic_authors

TRAINING_AUTHORS = make_synthetic_authors(24, lang="xx")
NEW_AUTHORS = make_synthetic_authors(24, seed=1, lang="xx")

pytestmark = pytest.mark.parametrize("format_version", [1, 2])


@pytest.fixture
def directory(format_version):
    return TEST_DATA / f"format-{format_version}"


@pytest.mark.parametrize("method", METHODS)
def test_predictions_are_unchanged_also_after_saving(format_version, directory, method, tmp_path):
    recorded = json.loads((directory / "answers.json").read_bytes())
    Profiler.load(method=method, model=directory).save(tmp_path)
    for path, expected_format in ((directory, format_version), (tmp_path, FORMAT_VERSION)):
        manifest = store.read_manifests(path)[path / "xx" / method]
        assert manifest.format_version == expected_format
        assert all(group.is_default for group in manifest.head_groups)
        profiler = Profiler.load(method=method, model=path)
        (profile,) = profiler.predict([recorded["posts"]])
        values = {"height": profile.labels["height"]}
        values |= (profile.probabilities or profile.scores)["variety"]
        assert values == pytest.approx(recorded["answers"][method], abs=1e-4)
        assert list(profiler.traits) == ["gender", "variety", "height"]
        assert profiler.count_trained([TRAINING_AUTHORS[0], NEW_AUTHORS[0]]) == 1
        assert profiler.model.text_settings.keep_quotes


def test_models_json_is_that_of_the_release_that_wrote_format_2(directory, cli):
    output = cli("models", "--model", directory, "--json").stdout
    assert json.loads(output) == json.loads((directory / "models.json").read_bytes())


def test_an_adapted_model_skips_known_ids_and_stores_none(directory, tmp_path, caplog):
    train(NEW_AUTHORS + TRAINING_AUTHORS[:2], start=directory).save(tmp_path)
    assert "Not adapting to 2 authors" in caplog.text
    profiler = Profiler.load(model=tmp_path)
    assert profiler.trained_on["gender"][1] == 24 + 24
    assert profiler.predict([["violin orchard lantern"]])[0].labels["gender"] == "female"
    (archive_path,) = tmp_path.rglob("*.npz")
    with np.load(archive_path) as archive:
        assert [name for name in archive if name.startswith("authors.")] == ["authors.fingerprints"]


def test_the_archive_of_another_model_is_refused(directory, tmp_path):
    shutil.copytree(directory / "xx/spi", tmp_path / "model")
    train(NEW_AUTHORS, "spi").save(tmp_path / "other")
    shutil.copy(next(tmp_path.glob("other/*/*/*.npz")), next(tmp_path.glob("model/*.npz")))
    with pytest.raises(AuthorprofError, match="does not belong to this manifest"):
        Profiler.load(model=tmp_path / "model")


def test_a_new_feature_type_leaves_stored_models_unchanged(directory, monkeypatch):
    expected = Profiler.load(model=directory).predict([["the violin"]])
    monkeypatch.setitem(FEATURE_EXTRACTORS, "new", extract_words)
    assert Profiler.load(model=directory).predict([["the violin"]]) == expected
