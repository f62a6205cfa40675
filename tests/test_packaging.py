"""pyproject.toml, requirements.txt and the Dockerfile name the same dependencies."""

import re
import tomllib
from itertools import chain

from packaging.requirements import Requirement

from tests.files import REPOSITORY

PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
RUNTIME = [Requirement(text) for text in PROJECT["dependencies"]]
EXTRAS = {
    name: list(map(Requirement, texts)) for name, texts in PROJECT["optional-dependencies"].items()
}
TRAIN_IMAGE_EXTRAS = ("train", "analysis", "report", "tables")


def test_every_dependency_is_pinned_within_its_declared_range():
    pins = dict(re.findall(r"(\S+)==(\S+)", (REPOSITORY / "requirements.txt").read_text()))
    assert [
        requirement
        for requirement in chain(RUNTIME, *EXTRAS.values())
        if pins[requirement.name] not in requirement.specifier
    ] == []


def test_images_install_the_declared_dependencies():
    dockerfile = (REPOSITORY / "Dockerfile").read_text().replace("\\\n", "")
    slim, train = re.findall(r"-c requirements\.txt ([\w -]+)", dockerfile)
    assert set(slim.split()) == {requirement.name for requirement in RUNTIME}
    assert set(train.split()) == {
        requirement.name for requirement in chain(RUNTIME, *map(EXTRAS.get, TRAIN_IMAGE_EXTRAS))
    }
