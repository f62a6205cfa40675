"""Compile gensim and install it for the running Python. This requires a C++ compiler.

Any arguments are passed to `pip install`. In a conda environment, use conda-forge's build instead.

PyPI has no gensim wheel for Python 3.14 or later, and the generated C files in its source archive
do not compile there. Its wheel for Python 3.13 contains newer ones, which this script substitutes.
Once wheels are published, delete this script and add gensim to the `train` extra.
"""

import os
import subprocess
import sys
import tarfile
import venv
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

GENSIM = "gensim==4.4.0"


def create_pip_command(work_directory: Path) -> list[str | Path]:
    """Return a pip command for the running Python, whose environment may have no pip."""
    builder = venv.EnvBuilder(with_pip=True, symlinks=os.name != "nt")
    builder.create(work_directory / "pip")
    python = builder.ensure_directories(work_directory / "pip").env_exec_cmd
    return [python, "-m", "pip", "--python", sys.executable, "--quiet"]


def run_step(description: str, *command: str | Path) -> None:
    """Print `description` to stderr and run `command`. Exit with a message if it fails."""
    print(f"{description}...", file=sys.stderr)
    # Debugging symbols would only slow down the compiler.
    environment = {"CFLAGS": "-O3 -g0", "CXXFLAGS": "-O3 -g0", **os.environ}
    if status := subprocess.run(command, env=environment).returncode:
        sys.exit(f"This step failed with exit status {status}.")


def unpack_source(download_directory: Path) -> Path:
    """Unpack the source archive, overwrite its C files with the wheel's, and return its root."""
    with tarfile.open(next(download_directory.glob("*.tar.gz"))) as archive:
        archive.extractall(download_directory / "source")
    source_directory = next((download_directory / "source").iterdir())
    with zipfile.ZipFile(next(download_directory.glob("*.whl"))) as wheel:
        c_files = [name for name in wheel.namelist() if name.endswith((".c", ".cpp"))]
        wheel.extractall(source_directory, c_files)
    return source_directory


def main() -> None:
    with TemporaryDirectory() as directory_name:
        work_directory = Path(directory_name)
        pip = create_pip_command(work_directory)
        download = (*pip, "download", GENSIM, "--no-deps", "--dest", work_directory)
        run_step(f"Downloading the source of {GENSIM}", *download, "--no-binary", "gensim")
        wheel_options = ("--only-binary", "gensim", "--python-version", "3.13")
        run_step("Downloading its generated C files", *download, *wheel_options)
        install = (*pip, "install", unpack_source(work_directory), *sys.argv[1:])
        run_step("Compiling, which takes about a minute", *install)
    print(f"Installed {GENSIM}", file=sys.stderr)


if __name__ == "__main__":
    main()
