"""The image's entry point: `authorprof predict` on TIRA's directories, or another command."""

import os
import sys

from authorprof.cli import COMMANDS, main


def run_entrypoint(arguments: list[str]) -> None:
    """Run the command that `arguments` starts with, or else `predict`."""
    if not (arguments and arguments[0] in (*COMMANDS, "--version")):
        arguments = ["predict", *arguments]
    get_variable = os.environ.get
    source = get_variable("inputDataset") or get_variable("TIRA_INPUT_DATASET") or "/in"
    output = get_variable("outputDir") or get_variable("TIRA_OUTPUT_DIR") or "/out"
    main(arguments, default_map={"predict": {"inputs": [source], "output": output}})


if __name__ == "__main__":
    run_entrypoint(sys.argv[1:])
