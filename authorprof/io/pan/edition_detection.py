"""Detects the PAN edition of some files.

Each `infer_from_*` function turns one type of evidence into the editions that it is consistent
with, and `resolve_edition` combines the results.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from authorprof.editions import DEFAULT_EDITION, EDITIONS, Edition, Layout, get_edition
from authorprof.errors import AuthorprofError
from authorprof.io.pan.truth import matches_edition, read_first_fields

# Of two editions whose files look alike, the later one is more likely.
_LATEST_FIRST = sorted(EDITIONS.values(), key=lambda edition: -edition.year)


class EditionCandidates(NamedTuple):
    """The editions that some evidence is consistent with."""

    editions: Sequence[Edition]
    """The most likely first; empty if the evidence is uninformative."""
    reason: str
    """The evidence, as a phrase for messages."""
    is_weak: bool = False
    """Weak evidence is considered after all other evidence."""

    @property
    def edition(self) -> Edition:
        return self.editions[0] if self.editions else DEFAULT_EDITION

    def format_years(self) -> str:
        """Return the years of the editions, as in `2020, 2021 or 2022`."""
        years = sorted(str(edition.year) for edition in self.editions)
        return " or ".join(filter(None, [", ".join(years[:-1]), *years[-1:]]))


def resolve_edition(year: int | None, evidence: Iterable[EditionCandidates]) -> EditionCandidates:
    """Return the edition of `year`, without reading `evidence`; or else combine `evidence`.

    The first informative item decides, and later ones only choose among its editions.
    """
    if year is not None:
        return EditionCandidates([get_edition(year)], "as requested")
    result = EditionCandidates([], "by the input")
    for candidates in sorted(evidence, key=lambda candidates: candidates.is_weak):
        if not result.editions and candidates.editions:
            result = candidates
        elif common := [edition for edition in result.editions if edition in candidates.editions]:
            result = EditionCandidates(common, result.reason)
    return result


def infer_from_layouts(layouts: Mapping[Layout, Path]) -> EditionCandidates:
    """Infer the edition from the layouts of author files, each with a directory that has it."""
    # The plain layout is uninformative: the default edition has it, and so have most later ones.
    distinctive = [edition for edition in _LATEST_FIRST if edition.layout != "plain"]
    editions_by_path = {
        directory: [edition for edition in distinctive if edition.layout == layout]
        for layout, directory in layouts.items()
    }
    if len(editions_by_path) > 1:
        raise _make_mixed_editions_error("input", editions_by_path)
    return EditionCandidates(next(iter(editions_by_path.values()), []), "by the input")


def infer_from_truth(files: Iterable[Path]) -> EditionCandidates:
    """Infer the edition from the first line of each truth file.

    A line also matches an edition with more columns if it has all that some language needs: Dutch
    needs no age. Any line that starts with gender matches an edition that has only gender.
    """
    lines = {file: fields for file in files if (fields := read_first_fields(file))}
    editions_by_path = {file: _match_truth_line(fields) for file, fields in lines.items()}
    editions = editions_by_path[max(lines, key=lambda file: len(lines[file]))] if lines else []
    if any(editions[0] not in matches for matches in editions_by_path.values()):
        raise _make_mixed_editions_error("truth", editions_by_path)
    return EditionCandidates(editions, "by the truth")


def infer_from_masks(languages: Collection[str]) -> EditionCandidates:
    """Infer the edition of posts in `languages` that contain masks such as `#USER#`."""
    masked = [edition for edition in _LATEST_FIRST if edition.masked]
    editions = [edition for edition in masked if set(languages) <= set(edition.languages)]
    return EditionCandidates(editions, "by the masks in its posts", is_weak=True)


def infer_from_run(attributes: Collection[str]) -> EditionCandidates:
    """Infer the edition from the attributes of predictions."""
    distinctive = set(attributes) - {"gender", "type"}  # most editions have these two

    def count_mismatches(edition: Edition) -> tuple[int, int]:
        return len(distinctive.difference(edition.attributes)), len(edition.attributes)

    editions = [
        edition for edition in _LATEST_FIRST if distinctive.intersection(edition.attributes)
    ]
    return EditionCandidates(sorted(editions, key=count_mismatches), "by the run")


def infer_from_model(years: Collection[int]) -> EditionCandidates:
    """Infer the edition from those of a model. Editions that no layout identifies come first."""
    editions = [edition for edition in _LATEST_FIRST if edition.year in years]
    editions.sort(key=lambda edition: edition.layout != "plain")
    return EditionCandidates(editions, "as the model")


def _match_truth_line(fields: Sequence[str]) -> list[Edition]:
    """Return the editions that can read the line, first those with as many columns as it has."""
    matches = [edition for edition in _LATEST_FIRST if matches_edition(fields, edition)]
    exact_matches = [edition for edition in matches if len(edition.columns) == len(fields)]
    if not exact_matches:  # an invalid line: the closest edition's reader will report the error
        untyped = [DEFAULT_EDITION, *(edition for edition in _LATEST_FIRST if not edition.types)]
        return [min(untyped, key=lambda edition: abs(len(edition.columns) - len(fields)))]
    return exact_matches + [edition for edition in matches if edition not in exact_matches]


def _make_mixed_editions_error(
    subject: str, editions_by_path: Mapping[Path, Sequence[Edition]]
) -> AuthorprofError:
    details = ", ".join(
        f"{path} is {EditionCandidates(editions, '').edition.year}"
        for path, editions in editions_by_path.items()
    )
    return AuthorprofError(f"the {subject} mixes editions ({details}): give one, or use --edition")
