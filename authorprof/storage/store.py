"""Finds, loads and saves models. `<directory>/<lang>/<method>/` holds a manifest and an archive.

The archive is an .npz file whose arrays are named `<section>.<name>`. The sections are `shared`,
`authors`, and the index of each head group. Its file name contains a checksum that ties it to the
manifest.
"""

import os
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from hashlib import file_digest, sha256
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.arrays import NamedArrays
from authorprof._utils.files import wrap_write_errors, write_atomically
from authorprof._utils.formatting import format_list
from authorprof.errors import AuthorprofError, MissingModelError, NewerModelError, wrap_load_errors
from authorprof.labels import match_trait
from authorprof.storage.manifest import MANIFEST_NAME, Manifest, read_manifest
from authorprof.storage.migration import migrate_head_arrays, migrate_text_settings
from authorprof.storage.model import DEFAULT_METHOD, Model
from authorprof.text.languages import get_equivalent_codes, parse_language_code

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]
BUNDLED_DIRECTORY = (
    _PACKAGE_DIRECTORY / "bundled"  # an installed package
    if (_PACKAGE_DIRECTORY / "bundled").is_dir()
    else _PACKAGE_DIRECTORY.parent / "model"  # a checkout
)
_ARCHIVE_NAME_PATTERN = re.compile(rb"arrays-[0-9a-f]{12}\.npz")

StrPath = str | os.PathLike[str]


def read_manifests(directory: StrPath | None) -> dict[Path, Manifest]:
    """Map the directory of each model under `directory` to its manifest.

    `directory` may be the top directory, a language's or a model's. None means the bundled models.
    """
    root = BUNDLED_DIRECTORY if directory is None else Path(directory)
    for pattern in ("", "*/", "*/*/"):
        if paths := _find_manifests(root, pattern):
            return {path.parent: read_manifest(path.parent) for path in paths}
    cause = f"it contains no model's {MANIFEST_NAME}" if root.is_dir() else "no such directory"
    raise AuthorprofError(f"{root} is not a model: {cause}")


def list_languages(directory: StrPath | None) -> list[str]:
    return sorted(set(map(_get_lang, read_manifests(directory).values())))


def locate_model(directory: StrPath | None, lang: str | None, method: str | None) -> Path:
    """Return the directory of one model under `directory`.

    `lang` may be None if there is one language. If it has no model, an equivalent code is tried,
    such as `no` for `nb`. `method` may be None if there is an ensemble or only one method.
    """
    paths_by_lang: dict[str, dict[str, Path]] = {}
    for path, manifest in read_manifests(directory).items():
        if method in (None, manifest.method):
            paths_by_lang.setdefault(_get_lang(manifest), {})[manifest.method] = path
    name = directory or "the bundled models"
    if lang is None and len(paths_by_lang) > 1:
        raise AuthorprofError(f"{name}: choose a language from {', '.join(sorted(paths_by_lang))}")
    codes = get_equivalent_codes(lang) if lang else paths_by_lang
    paths = next((paths_by_lang[code] for code in codes if code in paths_by_lang), None)
    if paths is None:
        raise MissingModelError(
            f"no {method + ' ' if method else ''}model{f' for language {lang!r}' if lang else ''} "
            f"in {name}. {format_training_hint(method)}"
        )
    if DEFAULT_METHOD not in paths and len(paths) > 1:
        raise AuthorprofError(f"{name}: choose a method from {', '.join(paths)}")
    return paths.get(DEFAULT_METHOD) or paths.popitem()[1]


def format_training_hint(method: str | None) -> str:
    """Return the advice that ends a `MissingModelError`."""
    option = f" --method {method}" if method else ""
    return f"Train one with `authorprof train -i CORPUS -o DIR{option}`, then use `--model DIR`."


def load_model(model_directory: Path) -> Model:
    """Load the model in `model_directory`. A head group's arrays are read on first use."""
    with wrap_load_errors(model_directory):
        manifest, archive = _open_model(model_directory)

        def read_head_arrays(group_index: int) -> NamedArrays:
            arrays = archive.read_section(group_index)
            return migrate_head_arrays(manifest.format_version, manifest.method, arrays)

        head_groups = tuple(
            head_group._replace(arrays=_LazyArrays(partial(read_head_arrays, index)))
            for index, head_group in enumerate(manifest.head_groups)
        )
        shared_arrays = archive.read_section("shared")
        author_arrays = archive.read_section("authors")
        no_hashes = np.zeros(0, np.uint64)
        model = Model(
            lang=manifest.lang,
            method=manifest.method,
            settings=manifest.settings,
            head_groups=head_groups,
            arrays=shared_arrays,
            fingerprints=author_arrays.get("fingerprints", no_hashes),
            feature_types=manifest.feature_types,
            text_settings=manifest.get_text_settings(),
            id_hashes=author_arrays.get("hashes", no_hashes),
        )
        return migrate_text_settings(manifest.format_version, model)


def check_writable(directory: StrPath) -> None:
    """Raise an error if models cannot be saved under `directory`."""
    path = Path(os.path.realpath(directory))
    if path.is_relative_to(BUNDLED_DIRECTORY):
        raise AuthorprofError(f"{directory} holds the bundled models: choose another directory")
    ancestor = next(parent for parent in (path, *path.parents) if os.path.lexists(parent))
    if not ancestor.is_dir() or not os.access(ancestor, os.W_OK):
        raise AuthorprofError(
            f"cannot write to {directory}: {ancestor} is not a writable directory"
        )


def check_destination(
    directory: StrPath, lang: str, method: str, trait_names: Collection[str], overwrite: bool
) -> None:
    """Raise an error if a model with `trait_names` cannot be saved under `directory`.

    Unless `overwrite` is set, it must predict every trait of the model that it replaces.
    """
    model_directory = Path(directory, lang, method)
    check_writable(model_directory)
    if any(_find_manifests(Path(directory), pattern) for pattern in ("", "*/")):
        raise AuthorprofError(
            f"{directory} is inside a model directory: name the directory that holds the languages"
        )
    if overwrite:
        return
    stored_names = _read_stored_trait_names(model_directory)
    if lost_names := [name for name in stored_names if not match_trait(name, trait_names)]:
        raise AuthorprofError(
            f"{model_directory} holds a model for {format_list(lost_names)}, which the new model "
            f"for {format_list(trait_names)} would replace. Train on those labels too, choose "
            "another directory, or use --overwrite (in Python, overwrite=True)"
        )


def save_models(models: Sequence[Model], directory: StrPath, overwrite: bool = False) -> None:
    """Save `models` under `directory`, after `check_destination` has accepted all of them."""
    for model in models:
        check_destination(directory, model.lang, model.method, model.get_heads(), overwrite)
    write_models(models, Path(directory))


def write_models(models: Sequence[Model], directory: Path) -> None:
    """Write `models` under `directory` without those checks, as the bundled models are written."""
    for model in models:
        _write_model(model, directory / model.lang / model.method)


def _find_manifests(root: Path, pattern: str) -> list[Path]:
    """Return the manifests in the directories that match `pattern`, except other programs'."""
    paths = sorted(root.glob(pattern + MANIFEST_NAME))
    return [path for path in paths if _is_manifest(path) or any(path.parent.glob("arrays-*.npz"))]


def _get_lang(manifest: Manifest) -> str:
    """A model of format 1 may have a three-letter language code."""
    return parse_language_code(manifest.lang) or manifest.lang


def _open_model(model_directory: Path) -> tuple[Manifest, Archive]:
    manifest = read_manifest(model_directory)
    manifest.check_supported(model_directory)
    try:
        return manifest, Archive(model_directory, manifest)
    except FileNotFoundError:
        if read_manifest(model_directory).archive_name == manifest.archive_name:
            raise
        return _open_model(model_directory)  # a concurrent training has replaced the model


def _read_stored_trait_names(model_directory: Path) -> list[str]:
    """Return the traits of the model in `model_directory`, or none if it is absent or damaged."""
    try:
        return read_manifest(model_directory).list_trait_names()
    except NewerModelError:
        raise
    except AuthorprofError:
        return []


def _write_model(model: Model, model_directory: Path) -> None:
    """Write the archive under a new name, then switch to it by replacing the manifest."""
    archive_name, archive_content = _encode_archive(model)
    archive_path, manifest_path = model_directory / archive_name, model_directory / MANIFEST_NAME
    with wrap_write_errors(model_directory), _lock_directory(model_directory):
        with write_atomically(manifest_path, _is_manifest, "a model's manifest") as manifest_file:
            with write_atomically(archive_path, lambda _: True, "a model's arrays") as archive_file:
                archive_file.write(archive_content)
            manifest_file.write(Manifest.from_model(model, archive_name).encode())
            replaced_names = _find_archive_names(manifest_path)
        # Other archives may belong to a concurrent training on a file system without locks.
        for name in replaced_names - {archive_name}:
            with suppress(OSError):  # Windows cannot delete a file that a Profiler has open
                (model_directory / name).unlink()


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    """Create `directory` and hold an exclusive lock on it, which ends with the process."""
    directory.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(directory, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _is_manifest(path: Path) -> bool:
    """Return whether `path` is a model's manifest, even a damaged one, and not a foreign file."""
    return bool(_find_archive_names(path)) or path.read_bytes().startswith(b'{\n "format": ')


def _find_archive_names(manifest_path: Path) -> set[str]:
    content = manifest_path.read_bytes() if manifest_path.exists() else b""
    return {name.decode() for name in _ARCHIVE_NAME_PATTERN.findall(content)}


class Archive:
    """An open archive, which stays readable after a new training has replaced its file."""

    def __init__(self, model_directory: Path, manifest: Manifest) -> None:
        self._path = model_directory / manifest.archive_name
        self._arrays: Any = np.lib.npyio.NpzFile(self._path)  # type: ignore[arg-type]
        if self._compute_expected_name(manifest) != manifest.archive_name:
            raise AuthorprofError(
                f"{model_directory}: the model is damaged ({manifest.archive_name} does not "
                "belong to this manifest): restore both files from the same training"
            )

    def read_section(self, section: str | int) -> NamedArrays:
        """Read the arrays of `section`, and verify their CRCs."""
        prefix = f"{section}."
        with wrap_load_errors(self._path):
            names = [name for name in self._arrays if name.startswith(prefix)]
            return {name.removeprefix(prefix): self._arrays[name] for name in names}

    def _compute_expected_name(self, manifest: Manifest) -> str:
        if manifest.format_version >= 3:
            return _compute_archive_name(self._arrays.zip, manifest)
        self._arrays.zip.fp.seek(0)  # earlier formats named the archive after its whole content
        return _format_archive_name(file_digest(self._arrays.zip.fp, sha256).hexdigest())


class _LazyArrays(Mapping[str, NDArray[Any]]):
    """Named arrays that are read on first access. They are pickled as a plain dict."""

    def __init__(self, read_arrays: Callable[[], NamedArrays]) -> None:
        self._read_arrays = read_arrays

    @cached_property
    def _arrays(self) -> NamedArrays:
        return self._read_arrays()

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self._arrays,)


def _encode_archive(model: Model) -> tuple[str, bytes]:
    """Return the file name and the content of the archive of `model`."""
    authors = {"fingerprints": model.fingerprints}
    if len(model.id_hashes):
        authors["hashes"] = model.id_hashes
    sections = {"shared": model.arrays, "authors": authors}
    sections |= {str(index): dict(group.arrays) for index, group in enumerate(model.head_groups)}
    arrays_by_name = {
        f"{section}.{name}": array
        for section, arrays in sections.items()
        for name, array in arrays.items()
    }
    content = BytesIO()
    np.savez(content, allow_pickle=False, **arrays_by_name)
    with ZipFile(content) as zip_file:
        return _compute_archive_name(zip_file, Manifest.from_model(model)), content.getvalue()


def _compute_archive_name(zip_file: ZipFile, manifest: Manifest) -> str:
    """Hash the manifest with the members' CRCs, which cover the arrays without reading them."""
    members = " ".join(f"{member.filename}:{member.CRC}" for member in zip_file.infolist())
    digest = sha256(manifest.encode_array_description() + members.encode())
    return _format_archive_name(digest.hexdigest())


def _format_archive_name(hex_digest: str) -> str:
    return f"arrays-{hex_digest[:12]}.npz"
