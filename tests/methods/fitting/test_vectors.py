"""Word vectors from files as their makers write them, and from models. All are made up."""

import gzip
import pickle
import struct
import sys

import numpy as np
import pytest
from model2vec import StaticModel
from tokenizers import Tokenizer
from tokenizers.models import WordPiece

from authorprof import AuthorprofError, train
from authorprof.methods.fitting.vectors import WordVectors, find_spellings, resolve_vectors
from authorprof.text.hashing import hash_strings
from tests.synthetic import SMALL_SETTINGS, make_synthetic_authors

HASHES = hash_strings(["violin", "at", "é"])
TEXTS = [f"Violin at{' x' * count} é violins\n" for count in range(1, 5)] + ["rare\n"]
GLOVE = "Violin 1 0\nviolin 9 9\nat home 7 7\nat 0 -1e-1\n\xa0 3 3\nrare 4 4\nÉ 2 2\n"
BINARY = b"3 2\n" + b"".join(
    word.encode() + b" " + struct.pack("<2f", *vector)
    for word, vector in {"violin": (1, 0), "at": (0, -0.1), "é": (2, 2)}.items()
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", GLOVE.encode()),
        ("glove.txt.gz", gzip.compress(GLOVE.encode(), mtime=0)),
        ("windows.txt", (GLOVE + "\n").replace("\n", "\r\n").encode("utf-8-sig")),
        ("tabs.tsv", GLOVE.replace(" ", "\t").encode()),
        ("fasttext.vec", ("7 2\n" + GLOVE).replace("\n", " \n").encode()),
        ("word2vec.bin", BINARY),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_file_format_gives_the_vocabulary_vectors(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    vectors = resolve_vectors(tmp_path / name, "en", TEXTS)
    assert len(vectors.hashes) == 3
    assert vectors.get_rows(HASHES) == pytest.approx(np.array([[1, 0], [0, -0.1], [2, 2]]))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("fasttext.bin", struct.pack("<2i", 793712314, 12) + bytes(99), "Convert .* .vec"),
        ("gensim.kv", pickle.dumps({"violin": [1.0, 0.0]}), "Convert them to word2vec"),
        ("commas.csv", b"violin,1,0\n", "neither a header"),
        ("empty.txt", b"", "neither a header"),
        ("not.gz", GLOVE.encode(), "Convert"),
        ("truncated.vec", b"9 2\nviolin 1 0\n", "ends after 1 of its 9"),
        ("ragged.txt", b"violin 1 0\nat 1\n", "line 2"),
        ("wide.txt", b"violin 1 0\nat 1 2 3\n", "line 2"),
        ("nan.txt", b"violin nan 0\n", "not finite"),
        ("foreign.txt", b"geige 1 0\n", "none of the corpus"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file_error_names_the_file_and_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(AuthorprofError, match=f"{name}.*{message}"):
        resolve_vectors(tmp_path / name, "en", TEXTS)


def test_vectors_object_loses_the_words_of_too_few_people():
    vectors = WordVectors(np.sort(hash_strings(["violin", "rare"])), np.eye(2))
    assert resolve_vectors(vectors, "en", TEXTS).hashes.tolist() == [HASHES[0]]


def test_de_svm_model_vectors_lose_the_words_of_too_few_people(tmp_path):
    authors = make_synthetic_authors(12)
    train(authors, "de-svm", pos=False, **SMALL_SETTINGS["de-svm"]).save(tmp_path)
    common_word, rare_word, *_ = dict.fromkeys(authors[0].posts[0].split())
    texts = [f"{common_word} {count}\n" for count in range(4)] + [f"{rare_word}\n"]
    hashes = resolve_vectors(tmp_path, "en", texts).hashes
    assert np.isin(hash_strings([common_word, rare_word]), hashes).tolist() == [True, False]


def test_find_spellings_returns_lower_case_words_across_batches():
    texts = ["Violin " * 80_000 + "\n", "É AT violin\n"]
    words = sorted(["violin", "é", "at", "absent"], key=lambda word: hash_strings([word]).item())
    expected = [word.replace("absent", "") for word in words]
    assert find_spellings(texts, hash_strings(words)) == expected


@pytest.fixture
def model2vec_directory(tmp_path):
    subwords = {"[UNK]": (0, 0), "violin": (1, 0), "##s": (0, 3), "rare": (4, 4)}
    token_ids = {subword: index for index, subword in enumerate(subwords)}
    matrix = np.array(list(subwords.values()), np.float32)
    model = StaticModel(matrix, Tokenizer(WordPiece(token_ids, unk_token="[UNK]")), normalize=True)
    model.save_pretrained(tmp_path / "potion")
    return tmp_path / "potion"


@pytest.fixture
def downloads(monkeypatch, tmp_path, model2vec_directory):
    """The repositories that were requested from a mock of Hugging Face."""
    repositories = []

    def download_snapshot(repository, **_):
        repositories.append(repository)
        return model2vec_directory

    monkeypatch.setattr("huggingface_hub.snapshot_download", download_snapshot)
    monkeypatch.chdir(tmp_path)
    return repositories


@pytest.mark.parametrize(
    ("source", "expected_downloads"),
    [
        ("potion", []),
        ("minishlab/made-up", ["minishlab/made-up"]),
        ("hf:someone/made-up", ["someone/made-up"]),
    ],
)
def test_model2vec_vector_is_the_mean_of_known_subwords(source, expected_downloads, downloads):
    vectors = resolve_vectors(source, "en", TEXTS)
    assert downloads == expected_downloads
    assert len(vectors.hashes) == 2
    assert vectors.get_rows(hash_strings(["violin", "violins"])).tolist() == [[1, 0], [0.5, 1.5]]


@pytest.mark.parametrize("source", ["potoin", "modles/potion", "potion/missing", "a/glove.txt"])
def test_mistyped_path_is_an_error_and_is_not_downloaded(source, downloads):
    with pytest.raises(AuthorprofError, match=f"{source}: no such file or directory"):
        resolve_vectors(source, "en", TEXTS)
    assert downloads == []


def test_damaged_model2vec_error_names_the_directory(model2vec_directory):
    (model2vec_directory / "model.safetensors").write_bytes(b"truncated")
    with pytest.raises(AuthorprofError, match="potion: cannot load the model2vec model"):
        resolve_vectors(model2vec_directory, "en", TEXTS)


def test_missing_model2vec_error_names_the_extra(model2vec_directory, monkeypatch):
    monkeypatch.setitem(sys.modules, "model2vec", None)
    with pytest.raises(AuthorprofError, match="the 'model2vec' extra"):
        resolve_vectors(model2vec_directory, "en", TEXTS)
