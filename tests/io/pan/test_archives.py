"""A PAN corpus as the zip archive that it is downloaded as."""

import io
import zipfile

import pytest

from authorprof import read_pan
from tests.files import EXAMPLES, read_directory
from tests.synthetic import make_synthetic_authors, write_pan_corpus

CORPUS = EXAMPLES / "pan17"


def make_zip(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


ARCHIVE_LAYOUTS = {
    "bare": lambda files: files,
    "macOS": lambda files: {
        "pan17/": b"",
        **{f"pan17/{name}": content for name, content in files.items()},
        **{f"__MACOSX/pan17/{name}": b"\0" for name in files},
    },
    "Windows": lambda files: {name.replace("/", "\\"): text for name, text in files.items()},
    "nested": lambda files: {
        f"pan17/{lang}-2017.zip": make_zip({n: text for n, text in files.items() if n[:2] == lang})
        for lang in ("ar", "en", "es", "pt")
    },
}


@pytest.fixture(params=ARCHIVE_LAYOUTS)
def archive(request, tmp_path):
    (tmp_path / "pan17.ZIP").write_bytes(
        make_zip(ARCHIVE_LAYOUTS[request.param](read_directory(CORPUS)))
    )
    return tmp_path / "pan17.ZIP"


def test_archive_gives_the_same_results_as_its_directory(cli, archive, tmp_path):
    assert read_pan(archive).authors == read_pan(CORPUS).authors
    results = []
    for source, run in ((archive, tmp_path / "a"), (CORPUS, tmp_path / "b")):
        cli("predict", "-i", source, "-o", run)
        scores = cli("evaluate", "-p", tmp_path / "a", "-t", source).stdout
        results.append(
            (read_directory(run), scores, cli("explain", source, "--author", "es2").stdout)
        )
    assert results[0] == results[1]


def test_workers_read_one_archive_concurrently(cli, tmp_path, monkeypatch):
    corpus = write_pan_corpus(tmp_path / "corpus", make_synthetic_authors(120))
    (tmp_path / "corpus.zip").write_bytes(make_zip(read_directory(corpus)))
    cli("train", "-i", tmp_path / "corpus.zip", "-o", tmp_path / "model", "--method", "spi")
    monkeypatch.setattr("authorprof.records.BATCH_CHARACTERS", 1)
    monkeypatch.setattr("authorprof.batch.runner._MIN_CHARACTERS_PER_WORKER", 1)
    for name in ("corpus", "corpus.zip"):
        options = ["--model", tmp_path / "model", "--jobs", 2]
        cli("predict", "-i", tmp_path / name, "-o", tmp_path / f"{name}.csv", *options)
    assert (tmp_path / "corpus.csv").read_text() == (tmp_path / "corpus.zip.csv").read_text()


def test_directory_in_an_archive_finds_the_adjacent_truth_file(tmp_path):
    xml = (CORPUS / "en/en1.xml").read_bytes()
    (tmp_path / "a.zip").write_bytes(make_zip({"en/text/a.xml": xml, "en.txt": "a:::male"}))
    corpus = read_pan(tmp_path / "a.zip/en")
    assert (corpus.edition, corpus.authors[0].labels) == (2018, {"gender": "male"})


def test_damaged_member_is_the_only_failure(cli, tmp_path):
    files = read_directory(CORPUS / "en")
    content = make_zip(files, zipfile.ZIP_STORED)
    (tmp_path / "a.zip").write_bytes(content.replace(files["en2.xml"], files["en2.xml"].upper()))
    log_output = cli(
        "predict", "-i", tmp_path / "a.zip", "-o", tmp_path / "out", status=1
    ).log_output
    assert "a.zip/en2.xml: cannot be extracted" in log_output
    assert len(read_directory(tmp_path / "out")) == 3


def test_truncated_or_encrypted_archive_is_a_clear_error(cli, tmp_path):
    valid = make_zip({"a.xml": "<author/>"})
    encrypted = bytearray(valid)
    encrypted[valid.index(b"PK\1\2") + 8] |= 1  # the encryption flag
    for content, cause in ((valid[:-30], "truncated"), (encrypted, "has a password")):
        (tmp_path / "a.zip").write_bytes(content)
        assert (
            cause in cli("predict", "-i", tmp_path / "a.zip", "-o", tmp_path, status=1).log_output
        )


@pytest.mark.parametrize(
    ("encoded_name", "expected_id"),
    [
        ("josé".encode(), "josé"),
        ("jose\u0301".encode(), "jose\u0301"),
        ("josé".encode("cp437"), "josé"),
    ],
    ids=["Info-ZIP", "macOS", "Windows"],
)
def test_name_without_the_utf8_flag_keeps_its_id_and_labels(tmp_path, encoded_name, expected_id):
    placeholder = "q" * len(encoded_name)  # zipfile would set the flag for a non-ASCII name
    files = {f"{placeholder}.xml": (CORPUS / "en/en1.xml").read_bytes(), "truth.txt": "josé:::male"}
    content = make_zip(files, zipfile.ZIP_STORED).replace(placeholder.encode(), encoded_name)
    (tmp_path / "a.zip").write_bytes(content)
    [author] = read_pan(tmp_path / "a.zip").authors
    assert (author.id, author.labels) == (expected_id, {"gender": "male"})
