"""Finding and saving models: damaged files, failed writes and concurrent trainings."""

import errno
import json
import os
import shutil
import sys
from contextlib import ExitStack
from dataclasses import replace
from subprocess import PIPE, Popen

import pytest

from authorprof import AuthorprofError, Profiler, train
from authorprof.storage import store
from tests.files import read_directory
from tests.synthetic import make_synthetic_authors

AUTHORS = make_synthetic_authors(12)


@pytest.fixture
def model_directory(tmp_path):
    train(AUTHORS, "spi").save(tmp_path)
    return tmp_path / "en" / "spi"


@pytest.mark.parametrize("pattern", ["manifest.json", "*.npz"])
@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[:-40], lambda b: b[:300] + b"\0" * 9 + b[309:], lambda b: b"[]"],
)
def test_a_damaged_file_is_reported_with_its_path(model_directory, pattern, damage):
    (file,) = model_directory.glob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(AuthorprofError, match=f"{model_directory}.*damaged"):
        Profiler.load(model=model_directory)


def test_a_mistyped_directory_never_becomes_a_bundled_model(tmp_path):
    with pytest.raises(AuthorprofError, match="no such directory"):
        Profiler.load("en", model=tmp_path / "typo")


@pytest.mark.parametrize("successful_write_count", [0, 1])
def test_a_failed_save_leaves_the_earlier_model(
    model_directory, tmp_path, monkeypatch, successful_write_count
):
    expected = Profiler.load(model=model_directory).predict(AUTHORS)
    allowed = iter(range(successful_write_count))

    def raise_disk_full(_):
        if next(allowed, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(AuthorprofError, match="No space left"):
        train(AUTHORS, "spi", L=20).save(tmp_path)
    assert Profiler.load(model=model_directory).predict(AUTHORS) == expected


def test_saving_again_leaves_two_files(model_directory, tmp_path):
    train(AUTHORS, "spi", L=20).save(tmp_path)
    assert len(list(model_directory.iterdir())) == 2


def test_the_bundled_models_are_never_written_to(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "BUNDLED_DIRECTORY", tmp_path)
    with pytest.raises(AuthorprofError, match="bundled"):
        train(AUTHORS, "spi").save(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_model_opened_for_one_edition_is_saved_whole(tmp_path):
    Profiler.load("es", "spi", edition=2017).save(tmp_path)
    assert Profiler.load(model=tmp_path).traits == Profiler.load("es", "spi").traits


SAVE_SCRIPT = """
import sys, time, os
from authorprof import Profiler
profiler = Profiler.load(model=sys.argv[1])
os.fsync = lambda file: time.sleep(0.001 * (os.urandom(1)[0] % 4))  # varies the order of writes
for directory in iter(input, ""):
    profiler.save(directory)
    print(flush=True)
"""


def test_trainings_that_save_concurrently_leave_one_whole_model(tmp_path):
    models = [train(AUTHORS, "spi", L=length) for length in (20, 30, 40)]
    with ExitStack() as stack:
        savers = []
        for index, model in enumerate(models):
            model.save(tmp_path / str(index))
            command = [sys.executable, "-c", SAVE_SCRIPT, tmp_path / str(index)]
            savers.append(stack.enter_context(Popen(command, stdin=PIPE, stdout=PIPE, bufsize=0)))
        for _ in range(40):
            for saver in savers:
                saver.stdin.write(os.fsencode(tmp_path / "shared") + b"\n")
            assert all(saver.stdout.readline() for saver in savers)
            profiles = Profiler.load(model=tmp_path / "shared").predict(AUTHORS[:1])
            assert profiles in [model.predict(AUTHORS[:1]) for model in models]
            assert len(read_directory(tmp_path / "shared")) == 2
        for saver in savers:
            saver.stdin.write(b"\n")


def test_a_damaged_manifest_is_replaced_but_a_foreign_file_is_not(model_directory, tmp_path):
    manifest = model_directory / "manifest.json"
    manifest.write_bytes(manifest.read_bytes()[:30])
    train(AUTHORS, "spi").save(tmp_path)
    manifest.write_text('{"name": "a made-up web app"}')
    expected = read_directory(tmp_path)
    with pytest.raises(AuthorprofError, match="will not overwrite"):
        train(AUTHORS, "spi", L=20).save(tmp_path)
    assert read_directory(tmp_path) == expected


@pytest.mark.parametrize("inner", ["en", "en/spi"])
def test_a_model_is_not_saved_inside_another(model_directory, tmp_path, inner):
    with pytest.raises(AuthorprofError, match="inside a model directory"):
        Profiler.load(model=model_directory).save(tmp_path / inner)


def test_a_symlink_loop_is_refused_before_training(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(AuthorprofError, match="not a writable directory"):
        store.check_writable(tmp_path / "loop" / "model")


def test_of_several_languages_one_must_be_chosen():
    with pytest.raises(AuthorprofError, match="choose a language from ar, en, es"):
        Profiler.load()


@pytest.mark.parametrize("keeps_name", [False, True])
def test_the_archive_of_another_model_is_refused(model_directory, tmp_path_factory, keeps_name):
    other_directory = tmp_path_factory.mktemp("other")
    train(make_synthetic_authors(12, seed=1), "spi").save(other_directory)
    (archive,), (other_archive,) = model_directory.glob("*.npz"), other_directory.rglob("*.npz")
    shutil.copy(other_archive, model_directory if keeps_name else archive)
    if keeps_name:
        manifest = model_directory / "manifest.json"
        fields = json.loads(manifest.read_text()) | {"arrays": other_archive.name}
        manifest.write_text(json.dumps(fields))
    with pytest.raises(AuthorprofError, match=f"{model_directory}.*not belong to this manifest"):
        Profiler.load(model=model_directory)


def test_saving_loses_a_trait_only_with_overwrite(model_directory, tmp_path):
    profiler = train([replace(a, labels={"sex": a.labels["gender"]}) for a in AUTHORS], "spi")
    expected = read_directory(tmp_path)
    with pytest.raises(AuthorprofError, match="model for variety, height, .*overwrite=True"):
        profiler.save(tmp_path)
    assert read_directory(tmp_path) == expected
    profiler.save(tmp_path, overwrite=True)
    assert list(Profiler.load(model=model_directory).traits) == ["sex"]


def test_an_equivalent_language_code_finds_the_model_unless_it_has_an_exact_one(tmp_path):
    train(make_synthetic_authors(12, lang="no"), "spi").save(tmp_path)
    assert Profiler.load("nb", model=tmp_path).lang == "no"
    train(make_synthetic_authors(12, lang="nb"), "spi").save(tmp_path)
    assert [Profiler.load(lang, model=tmp_path).lang for lang in ("nb", "no")] == ["nb", "no"]
    with pytest.raises(AuthorprofError, match="no model for language 'sv'"):
        Profiler.load("sv", model=tmp_path)


def test_the_manifest_of_another_program_is_not_taken_for_a_model(tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/manifest.json").write_text('{"name": "a made-up web app"}')
    train(AUTHORS, "spi").save(tmp_path)
    assert Profiler.load(model=tmp_path).method == "spi"
