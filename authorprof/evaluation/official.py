"""PAN's official scorers: writes their result file, and runs the user's copy of a scorer jar."""

import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from authorprof._utils.files import check_replaceable, write_atomically
from authorprof._utils.formatting import DisplayTable, format_decimal
from authorprof.editions import LANGUAGES_WITH_AGE, Edition
from authorprof.errors import AuthorprofError
from authorprof.evaluation.matching import Match, ScoredRun
from authorprof.evaluation.ranking import LanguageScores, compute_final_score
from authorprof.evaluation.results import PAN_DECIMAL_COUNT
from authorprof.evaluation.runs import Run
from authorprof.evaluation.scoring import ANY_LANGUAGE, LanguageTruth
from authorprof.labels import normalize_label

PROTOTEXT_NAME = "evaluation.prototext"

type Measures = list[tuple[str, str]]
"""The keys and values of a prototext, in order. The keys repeat for each language."""

_PROTOTEXT_DESCRIPTION = "a scorer's result"
_JAR_TEMPLATE = 'measure{{\n\tkey:"{}" \n\tvalue:"{}"\n}}\n'
_SCRIPT_TEMPLATE = 'measure{{\n  key  : "{}"\n  value: "{}"\n}}\n'
_MEASURE_PATTERN = re.compile(r'key\s*:\s*"(.*)"\s*value\s*:\s*"(.*)"')
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
# In another locale the jars write decimal commas.
_JAVA_COMMAND = ("java", "-Duser.language=en", "-Duser.country=US", "-jar")
_UNKNOWN_AGE = "xx-xx"


def format_prototext(scored: ScoredRun) -> str:
    """Return what the edition's scorer writes, byte for byte. The default is the jars' format."""
    is_script = scored.edition and scored.edition.scorer == "script"
    template = _SCRIPT_TEMPLATE if is_script else _JAR_TEMPLATE
    return "".join(
        template.format(key.translate(_ESCAPES), value.translate(_ESCAPES))
        for key, value in _compute_measures(scored)
    )


def parse_prototext(text: str) -> Measures:
    return _MEASURE_PATTERN.findall(text)


def check_prototext_path(path: Path) -> None:
    """Raise the error that `write_prototext` would raise for `path`, if any."""
    check_replaceable(path, _is_prototext, _PROTOTEXT_DESCRIPTION)


def write_prototext(path: Path, text: str) -> None:
    with write_atomically(path, _is_prototext, _PROTOTEXT_DESCRIPTION) as file:
        file.write(text.encode("utf-8", errors="backslashreplace"))


def _is_prototext(path: Path) -> bool:
    """Return whether the file holds only measures, which scoring again would reproduce."""
    remainder = _MEASURE_PATTERN.sub("", path.read_text("utf-8", errors="replace"))
    return not re.sub(r"measure\s*{\s*}", "", remainder).strip()


def _compute_measures(scored: ScoredRun) -> Measures:
    measures = []
    for match in scored.matches:
        if language := scored.evaluation.languages.get(match.dataset.lang or ANY_LANGUAGE):
            if scored.edition and scored.edition.scorer == "script":
                values = _format_script_values(match, language, scored.edition)
            else:
                values = _format_jar_values(match, language, scored)
            keys = scored.edition.measures if scored.edition else values
            measures += [(key, values[key]) for key in keys if key in values]
    return measures


def _format_jar_values(match: Match, language: LanguageScores, scored: ScoredRun) -> dict[str, str]:
    lang = match.dataset.lang or ""
    if scored.edition and scored.edition.flat and scored.run.is_pan:
        # These jars echo the predictions' `lang`, and score age only if it is English or Spanish.
        counts = Counter(scored.run.lang_attributes[row] for row in match.row_by_id.values())
        lang = max(counts, key=counts.__getitem__, default="")
        if lang.lower() not in LANGUAGES_WITH_AGE:
            traits = {trait: metric for trait, metric in language.traits.items() if trait != "age"}
            language = replace(language, traits=traits, joint=None)
    scores = _get_scores(language, scored.edition)
    return {"lang": lang} | {k: format_decimal(x, PAN_DECIMAL_COUNT) for k, x in scores.items()}


def _format_script_values(
    match: Match, language: LanguageScores, edition: Edition
) -> dict[str, str]:
    """The script of 2014 rounds as Python does, and takes two values from the truth's path."""

    def find_in_path(words: Iterable[str]) -> str:
        return next((word for word in words if word in match.dataset.source.lower()), "None")

    return {key: f"{score:.4f}" for key, score in _get_scores(language, edition).items()} | {
        "instances": str(len(match.dataset.ids)),
        "instancesDone": str(len(match.row_by_id)),
        "language": find_in_path(("english", "spanish")),
        "genre": find_in_path(("blogs", "reviews", "socialmedia", "twitter")),
    }


def _get_scores(language: LanguageScores, edition: Edition | None) -> dict[str, float]:
    """Return the scores of `language` under every key that a scorer may use for them."""
    scores = {trait: metric.value for trait, metric in language.traits.items()}
    if language.joint:
        scores["both"] = language.joint.value
    if language.mean_rmse:
        scores["RMSE"] = language.mean_rmse.value
        scores["GLOBAL"] = compute_final_score([language], edition).value
    if edition is None:
        return scores
    scores_by_attribute = {edition.get_attribute(trait): score for trait, score in scores.items()}
    return dict.fromkeys(edition.unranked, 0.0) | scores | scores_by_attribute


class JarResult(NamedTuple):
    """The prototext that a jar wrote, and whether its measures equal the built-in ones."""

    prototext: str
    agrees: bool

    def to_dict(self) -> dict[str, Any]:
        return {"measures": parse_prototext(self.prototext), "agrees": self.agrees}

    def __str__(self) -> str:
        table = DisplayTable(["official scorer", "value"], parse_prototext(self.prototext))
        verdict = "equal" if self.agrees else "DIFFER from"
        return f"{table}\n\nThe official measures {verdict} the built-in ones."


def run_jar(jar: Path, scored: ScoredRun) -> JarResult:
    """Run `jar` on a clean copy of the run and the truth; for a flat edition, once a language."""
    run, edition = scored.run, scored.edition
    if edition is None or not run.is_pan:
        raise AuthorprofError(f"{run.name}: --official needs a directory of PAN predictions")
    if edition.scorer != "jar":
        raise AuthorprofError(f"PAN {edition.year} has no official jar: leave out --official")
    if not shutil.which(_JAVA_COMMAND[0]):
        raise AuthorprofError("--official needs java on the PATH; the built-in scorer does not")
    match_groups = [[match] for match in scored.matches] if edition.flat else [scored.matches]
    text = "".join(_run_on_copy(jar, run, matches, edition) for matches in match_groups)
    return JarResult(text, parse_prototext(text) == _compute_measures(scored))


def _run_on_copy(jar: Path, run: Run, matches: Sequence[Match], edition: Edition) -> str:
    with TemporaryDirectory(prefix="authorprof-") as directory:
        run_path, truth_path, output_path = (Path(directory, n) for n in ("run", "truth", "out"))
        output_path.mkdir()
        if edition.flat:
            _copy_predictions(run, matches[0], run_path)
            truth_path = _write_truth(matches[0].dataset, edition, truth_path)
        else:
            _copy_languages(run, matches, edition, run_path, truth_path)
        command = [*_JAVA_COMMAND, *map(str, (jar.absolute(), run_path, truth_path, output_path))]
        process = subprocess.run(command, capture_output=True, text=True, errors="replace")
        result_path = output_path / PROTOTEXT_NAME
        if process.returncode == 0 and result_path.is_file() and result_path.stat().st_size:
            return result_path.read_text("utf-8", errors="replace")
    output_lines = (process.stderr or process.stdout).splitlines()[:5]
    raise AuthorprofError(
        f"{jar} gave no result (exit status {process.returncode}): is it the scorer of PAN "
        f"{edition.year}?" + "".join(f"\n  {line}" for line in output_lines)
    )


def _copy_languages(
    run: Run, matches: Sequence[Match], edition: Edition, run_path: Path, truth_path: Path
) -> None:
    """The jar needs a truth file for each of its languages, and skips those that are empty."""
    for match in matches:
        lang = match.dataset.lang
        if lang is None or lang not in edition.languages:
            raise AuthorprofError(
                f"{match.dataset.source}: the jar of PAN {edition.year} scores only "
                f"{', '.join(edition.languages)}: name one of them with --lang"
            )
        _copy_predictions(run, match, run_path / lang)
    datasets = {match.dataset.lang: match.dataset for match in matches}
    for lang in edition.languages:
        _write_truth(
            datasets.get(lang, LanguageTruth(lang, "", [], {})), edition, truth_path / lang
        )


def _copy_predictions(run: Run, match: Match, directory: Path) -> None:
    """Copy one unchanged file for each id, and nothing else."""
    directory.mkdir(parents=True)
    for row in match.row_by_id.values():
        target = directory / Path(run.files[row]).name
        while target.exists():  # files from different directories may share a name
            target = target.with_name(f"_{target.name}")
        shutil.copyfile(run.files[row], target)


def _write_truth(dataset: LanguageTruth, edition: Edition, directory: Path) -> Path:
    """Write `directory/truth.txt` in the spelling of the official truth files; return its path."""
    labels = dataset.rename_traits(edition.columns).labels
    columns = [dataset.ids]
    for trait in edition.columns:
        column = labels.get(trait, [None] * len(dataset.ids))
        values = (_UNKNOWN_AGE if x is None else normalize_label(trait, x) for x in column)
        columns.append([edition.truth_spelling.get(value, value) for value in values])
    directory.mkdir(parents=True)
    lines = (":::".join(fields) + "\n" for fields in zip(*columns, strict=True))
    path = directory / "truth.txt"
    path.write_text("".join(lines), "utf-8", newline="\n")
    return path
