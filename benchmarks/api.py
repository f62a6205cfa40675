"""Predict through the Python interface.

python benchmarks/api.py lists json POSTS.json
python benchmarks/api.py frame pandas|polars POSTS.csv
python benchmarks/api.py load pandas|polars POSTS.csv     (only reads the data frame)
"""

import sys
from importlib import import_module
from pathlib import Path

import authorprof


def main(mode: str, library_name: str, input_path: Path) -> None:
    library = import_module(library_name)
    if mode == "lists":
        authorprof.Profiler.load("en").predict(library.loads(input_path.read_bytes()))
        return
    frame = library.read_csv(input_path)
    if mode == "frame":
        authorprof.predict_table(frame)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
