"""The benchmark's inputs, peer model and images, each built when a job first needs it."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
PEER = REPOSITORY / "benchmarks" / "peer.py"
DOCKER = shlex.split(os.environ.get("DOCKER", "docker"))


@dataclass(frozen=True)
class Workspace:
    """The directory of the corpora, and the directory that caches what is derived from them."""

    corpora: Path
    work_directory: Path

    @property
    def pan17(self) -> Path:
        return self.corpora / "pan17" / "en"

    @property
    def peer_model_path(self) -> Path:
        return self.work_directory / "peer-en.pickle"

    def make_dataset(
        self, writer: Callable[..., None], *sizes: int, name: str = "en"
    ) -> Callable[[], Path]:
        """Return a function that applies a `writer` of `datasets` to `pan17/en`, at most once."""
        target = self.work_directory / "-".join([writer.__name__, *map(str, sizes)]) / name
        return partial(_ensure_exists, target, writer, self.pan17, *sizes)

    def make_peer_model(self) -> Path:
        """Train the peer on `pan17/en` unless its model exists, and return the model's path."""
        return _ensure_exists(self.peer_model_path, _train_peer, self.pan17)


@cache
def build_image(make_target: str) -> str:
    """Build the image of a Makefile target, and return its name."""
    name = "authorprof-bench"
    command = ["make", "-C", str(REPOSITORY), make_target, f"IMAGE={name}"]
    subprocess.run(command, stdout=sys.stderr, check=True)
    return make_target.replace("image", name)


def _ensure_exists(target: Path, writer: Callable[..., None], *arguments: object) -> Path:
    """Write `target` atomically unless it exists. A subprocess keeps this process small."""
    if not target.exists():
        print(f"writing {target}", file=sys.stderr)
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as temporary_directory:
            temporary_path = Path(temporary_directory, target.name)
            with ProcessPoolExecutor(1) as executor:
                executor.submit(writer, temporary_path, *arguments).result()
            temporary_path.rename(target)
    return target


def _train_peer(target: Path, corpus: Path) -> None:
    subprocess.run([sys.executable, PEER, "train", corpus, target], check=True)
