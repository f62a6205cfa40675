"""`shares`: from the posts of a population to the prevalence of each class."""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from os import PathLike
from typing import TYPE_CHECKING, Any

from authorprof._utils.formatting import format_count, format_list
from authorprof.analysis.options import check_source_has_groups, to_group_column
from authorprof.analysis.prevalence.estimation import TraitEstimator, find_trait_model
from authorprof.analysis.prevalence.labelled_sample import LabelledSample
from authorprof.analysis.prevalence.population import Groups, get_ensemble, predict_population
from authorprof.analysis.prevalence.results import Shares, TraitShares
from authorprof.batch import BatchRunner, open_runner
from authorprof.errors import AuthorprofError
from authorprof.io.tables import Input, Inputs, TableOptions
from authorprof.labels import match_trait, to_names
from authorprof.profiler import Profiler

if TYPE_CHECKING:
    from concurrent.futures import Executor

log = logging.getLogger(__name__)

type _Classes = Mapping[str, Sequence[str] | None]
"""The classes of each trait of the models; None for a numeric trait."""


def shares(
    source: Inputs,
    *,
    trait: str | Sequence[str] | None = None,
    by: str | None = None,
    labelled: Input | None = None,
    bins: float | Iterable[float] | None = None,
    method: str | None = None,
    model: str | PathLike[str] | Profiler | None = None,
    edition: int | None = None,
    lang: str | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    **table_options: Any,
) -> Shares:
    """Estimate each class's share of a population, corrected for the model's errors.

    Args:
        source: A PAN directory or .zip, one or more tables of posts, or a pandas or Polars frame.
        trait: One trait or several. By default, the model's categorical traits, or the traits in
            `labelled`.
        by: A column whose values are groups. An author counts in each group that they posted in,
            with those posts.
        labelled: A table or frame with the true labels of a random sample of the authors, such as
            a completed sheet from `sample_authors`. Its traits, classes and languages need not be
            the model's. The intervals then hold in any genre.
        bins: Cut points for the numeric labels in `labelled`: 35 gives the classes <35 and 35+.
        method: Only the ensemble gives the probabilities that shares need.
        model: A directory of trained models or a `Profiler`, instead of the bundled models.
        edition: The PAN edition. By default, it is detected from the files.
        lang: Selects the authors of this language, and is assumed for those who state none.
        jobs: The maximum number of worker processes. By default, the available cores.
        executor: Replaces the local worker processes. Its workers must see the same files.
        table_options: The options of `authorprof predict` for tables, such as `text_column`.

    Returns:
        A `Share` with a 95% interval for each language, trait, group and class, and the
        `differences` between groups. Authors with no words or no prediction are left out.

    Raises:
        AuthorprofError: If the predictions show that `labelled` is not a random sample.
    """
    by = to_group_column(by)
    cut_points = _validate_bins(bins, labelled is not None)
    options = TableOptions(**table_options, split_by=by)
    runner = open_runner(
        source,
        options,
        method=method,
        model=model,
        edition=edition,
        lang=lang,
        jobs=jobs,
        executor=executor,
    )
    check_source_has_groups(runner.source, by)
    requested_traits = to_names(trait)
    classes = _list_model_classes(runner, requested_traits)
    traits = list(dict.fromkeys(match_trait(name, classes) or name for name in requested_traits))
    sample = None
    if labelled is not None:
        sample = LabelledSample.read(labelled, options, traits, list(classes), cut_points)
    traits = _choose_traits(runner, classes, traits, sample)

    population = predict_population(runner, by, requires_model=sample is None)
    if sample:
        runner.summary.read_errors += sample.errors
        all_groups = (group for groups in population.values() for group in groups.values())
        sample.check_ids({author_id for group in all_groups for author_id in group.ids})
    sections: list[TraitShares] = []
    for code, groups in population.items():
        sections += _estimate_language(runner, code, groups, traits, sample, bool(requested_traits))
    model_languages = [code for code in population if isinstance(runner.models.get(code), Profiler)]
    return Shares(sections, by, runner.summary, model_languages, runner.models.edition)


def _validate_bins(bins: float | Iterable[float] | None, has_sample: bool) -> list[float]:
    values = [] if bins is None else list(bins) if isinstance(bins, Iterable) else [bins]
    if not all(isinstance(value, Real) and math.isfinite(value) for value in values):
        raise AuthorprofError(f"bins={bins!r} must be a finite number or a list of them")
    if values and not has_sample:
        raise AuthorprofError("--bins applies to the labels of a sample, so it needs --labelled")
    return sorted(set(map(float, values)))


def _list_model_classes(runner: BatchRunner, requested_traits: Sequence[str]) -> _Classes:
    """Return the traits of the input's models. The input is only sampled, if that finds enough."""
    for exact in (False, True):
        profilers = runner.load_profilers(exact=exact).values()
        classes = {name: labels for model in profilers for name, labels in model.traits.items()}
        if classes and all(match_trait(name, classes) for name in requested_traits):
            break
    for profiler in profilers:
        get_ensemble(profiler)
    return classes


def _choose_traits(
    runner: BatchRunner, classes: _Classes, traits: Sequence[str], sample: LabelledSample | None
) -> list[str]:
    """Return `traits` or their default. Fail before prediction if one cannot be estimated."""
    available = [name for name, labels in classes.items() if labels]
    if sample:
        available = list(dict.fromkeys([*sample.labels, *available]))
    elif not classes:
        reasons = (str(runner.models.get(lang)) for lang in runner.source.list_languages())
        if reason := next(reasons, None):
            raise AuthorprofError(f"{reason}\nWith --labelled, shares need no model")
        return list(traits)  # no author has a language, which the run reports
    elif not available:
        raise AuthorprofError(
            f"the model's {format_list(classes)} are numeric: shares need --labelled and --bins"
        )
    for name in traits:
        if name not in available:
            cause = f"{name} is a number" if name in classes else f"the model has no trait {name!r}"
            year = runner.models.edition
            hint = f" for PAN {year} (--edition selects another year's traits)" if year else ""
            raise AuthorprofError(
                f"{cause}: there are shares of {', '.join(available)}{hint}, and of any trait "
                "that has labels in --labelled"
            )
    return list(traits or (sample.labels if sample else available))


def _estimate_language(
    runner: BatchRunner,
    lang: str,
    groups: Groups,
    traits: Sequence[str],
    sample: LabelledSample | None,
    are_traits_requested: bool,
) -> list[TraitShares]:
    """Estimate each trait for which the language has a model or labelled authors."""
    profiler = runner.models.get(lang)
    sections, missing_traits = [], []
    for trait in traits:
        model = find_trait_model(profiler, trait) if isinstance(profiler, Profiler) else None
        trait_sample = (
            sample.select(trait, model.classes if model else (), groups) if sample else None
        )
        section = TraitEstimator(lang, trait, groups, model, trait_sample).estimate_shares()
        if section.shares:
            sections.append(section)
        else:
            missing_traits.append(trait)
    if not sections and not isinstance(profiler, Profiler):
        failed = [(author_id, lang) for group in groups.values() for author_id in group.ids]
        runner.summary.failed += failed
        authors = format_count(len(failed), "author")
        log.error("Left out %s in %s, which has no model and no labelled author", authors, lang)
    elif missing_traits and (are_traits_requested or sample):
        log.warning("There are no shares of %s in %s", format_list(missing_traits), lang)
    return sections
