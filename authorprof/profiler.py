"""`Profiler`: one language's trained model, ready to predict and explain."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from authorprof._utils.arrays import BoolArray, FloatArray, IntArray
from authorprof._utils.formatting import format_count, format_list
from authorprof._utils.parallel import map_on_workers
from authorprof.editions import EDITIONS, PERSONALITY, PERSONALITY_RANGE, get_edition
from authorprof.errors import AuthorprofError, MissingModelError, NewerModelError, wrap_load_errors
from authorprof.labels import match_trait
from authorprof.methods import METHODS, create_predictor
from authorprof.methods.base import Contrast, TraitPredictions
from authorprof.methods.language_check import find_other_languages, find_stated_other_language
from authorprof.records import (
    AuthorBatch,
    AuthorInput,
    BatchPredictions,
    CleanBatch,
    Profile,
    compute_batch_offsets,
    iter_authors,
    log_removed_content,
    to_author,
)
from authorprof.storage import store
from authorprof.storage.model import Model
from authorprof.text.languages import parse_language_code
from authorprof.text.normalization import TextSettings, normalize_batch
from authorprof.text.tokens import Tokens

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from authorprof.methods.explanation import Explanation

log = logging.getLogger(__name__)

_AUTHORS_PER_BATCH = 8192
_AUTHORS_PER_REMOTE_BATCH = 1024  # fewer, so that a small corpus still occupies several workers


class _TaskResult(NamedTuple):
    """What a worker returns to `Profiler.predict` for one batch."""

    predictions: BatchPredictions
    other_languages: list[tuple[int, str, bool]]
    """For each author in another language: the row, the language, and whether labels are kept."""
    removed: Counter[str]


class Profiler:
    """Predicts the traits of one language's authors. Get one from `Profiler.load` or `train`.

    Args:
        model: The trained arrays and their description.
        edition: The year of the PAN edition whose heads are used, instead of the default heads.
    """

    def __init__(self, model: Model, edition: int | None = None) -> None:
        self.model, self.edition = model, edition
        self._active_model = model.select_edition(edition)
        self._heads = {name: trait for name, (_, trait) in self._active_model.get_heads().items()}
        self.predictor = create_predictor(self._active_model)
        self._allowed_combinations = self._find_allowed_combinations()

    @classmethod
    def load(
        cls,
        lang: str | None = None,
        method: str | None = None,
        model: store.StrPath | None = None,
        edition: int | None = None,
    ) -> Self:
        """Load a bundled model, or one of your own.

        Args:
            lang: A language code, such as "en". It may be omitted if `model` has one language.
            method: "ensemble", "de-svm" or "spi". By default the ensemble, or the only method.
            model: The directory of a trained model. By default, the bundled models are used.
            edition: The year of a PAN edition, whose traits and labels are then predicted.
        """
        pan_edition = None if edition is None else get_edition(edition)
        if method is not None and method not in METHODS:
            raise AuthorprofError(f"no method {method!r}: choose from {', '.join(METHODS)}")
        path = store.locate_model(model, parse_language_code(lang), method)
        stored_model = store.load_model(path)
        if stored_model.method not in METHODS:
            raise NewerModelError(path, f"the method {stored_model.method!r}")
        with wrap_load_errors(path):
            profiler = cls(stored_model, edition)
            profiler.predict_texts(
                ["an example text\n"]
            )  # fails if the array shapes are inconsistent
        if model is None and pan_edition:
            required_traits = pan_edition.get_traits(profiler.lang)
            if missing := [trait for trait in required_traits if trait not in profiler.traits]:
                raise MissingModelError(
                    f"no bundled model for language {profiler.lang!r} predicts {', '.join(missing)}"
                    f", which PAN {edition} requires. {store.format_training_hint(method)}"
                )
        return profiler

    @property
    def lang(self) -> str:
        return self.model.lang

    @property
    def method(self) -> str:
        return self.model.method

    @property
    def traits(self) -> dict[str, tuple[str, ...] | None]:
        """The labels of each trait, or None for a numeric trait."""
        return {name: trait.labels or None for name, trait in self._heads.items()}

    @property
    def trained_on(self) -> dict[str, tuple[tuple[str, ...], int]]:
        """For each trait, the corpora and the number of authors that its head was trained on."""
        model = self._active_model
        groups = {name: model.head_groups[index] for name, (index, _) in model.get_heads().items()}
        return {name: (group.corpora, group.author_count) for name, group in groups.items()}

    def predict(
        self,
        authors: Iterable[AuthorInput],
        executor: Executor | None = None,
        *,
        check_language: bool = True,
    ) -> list[Profile]:
        """Return a profile for each author, in order. An author with no words gets no labels.

        Args:
            authors: Each author is a list of posts, or an `Author`.
            executor: Distributes the work over processes or a cluster, with the same results.
            check_language: Whether an author who states or clearly writes another language is
                named in a warning and gets no labels. Authors of a PAN corpus keep theirs.
        """
        profiles: list[Profile] = []
        removed: Counter[str] = Counter()
        names: dict[bool, list[str]] = {False: [], True: []}
        batches = _iter_batches(
            authors, _AUTHORS_PER_REMOTE_BATCH if executor else _AUTHORS_PER_BATCH
        )
        run_task = partial(self._run_task, check_language=check_language)
        for result in map_on_workers(run_task, batches, executor=executor):
            batch_profiles = result.predictions.to_profiles()
            for row, language, keeps_labels in result.other_languages:
                profile = batch_profiles[row]
                profile = profile if keeps_labels else Profile({}, posts=profile.posts)
                batch_profiles[row] = replace(profile, other_language=language)
                names[keeps_labels].append(f"{result.predictions.ids[row]} ({language})")
            profiles += batch_profiles
            removed += result.removed
        log_removed_content(removed)
        for outcome, group in (("No", names[False]), ("An unreliable", names[True])):
            if group:
                count = format_count(len(group), "author")
                message = "%s prediction for %s whose language is not %s: %s"
                log.warning(message, outcome, count, self.lang, format_list(group))
        return profiles

    def explain(self, posts: AuthorInput, trait: str | None = None) -> Explanation:
        """Return the words and n-grams behind one author's prediction.

        Args:
            posts: A list of posts, or an `Author`.
            trait: The name of the trait to explain. By default, the first of `traits`.
        """
        return self.explain_traits(posts, [trait or next(iter(self._heads))])[1][0]

    def explain_traits(
        self, posts: AuthorInput, traits: Sequence[str]
    ) -> tuple[Profile, list[Explanation]]:
        """Return the profile of the author of `posts`, and an explanation for each of `traits`."""
        from authorprof.methods.explanation import Explainer

        traits = [match_trait(name, self._heads) or name for name in traits]
        if unknown := [name for name in traits if name not in self._heads]:
            raise AuthorprofError(
                f"no trait {unknown[0]!r}: the model has {', '.join(self._heads)}"
            )
        author = to_author(posts, "the author")
        batch = self.clean_batch(AuthorBatch.from_authors([author]))
        log_removed_content(batch.removed)
        [text], [other_language] = batch.texts, batch.other_languages
        if not text:
            raise AuthorprofError(f"{author.id} has no words, so there is nothing to explain")
        if other_language:
            mismatch = f"the language of {author.id} is {other_language}, not {self.lang}"
            if not self._keeps_labels(batch.authors, 0):
                raise AuthorprofError(f"{mismatch}, so there is no prediction to explain")
            log.warning("The prediction is unreliable: %s", mismatch)

        predictions = self.predict_batch(batch)
        [profile] = predictions.to_profiles()
        contrasts = []
        for name in traits:
            values, label_indices = predictions.values[name], predictions.label_indices[name]
            contrasts.append(Contrast(name, *TraitPredictions(values, label_indices).get_top_two()))
        tokens = Tokens([text])
        explainer, explanations = Explainer(tokens), []
        decompositions = self.predictor.decompose_scores(text, tokens, contrasts)
        for name, _, runner_up_index in contrasts:
            labels = self._heads[name].labels
            runner_up = labels[runner_up_index] if labels else None
            label = profile.labels[name]
            explanations.append(explainer.explain(name, label, runner_up, next(decompositions)))
        return replace(profile, other_language=other_language), explanations

    def count_trained(self, authors: Iterable[AuthorInput]) -> int:
        """Return how many of `authors` the model was trained on.

        An author is recognized by their whole clean text. Models of formats 1 and 2 store ids
        instead, and need `Author` objects.
        """
        return sum(
            int(self.was_trained_on(self.clean_batch(batch, check_language=False)).sum())
            for batch in _iter_batches(authors, _AUTHORS_PER_BATCH)
        )

    def save(self, directory: store.StrPath, *, overwrite: bool = False) -> None:
        """Write the model to `directory/<lang>/<method>`, for `load` and `--model`.

        Replacing a model that has a trait which this one lacks requires `overwrite`.
        """
        store.save_models([self.model], directory, overwrite=overwrite)

    def clean_batch(self, batch: AuthorBatch, *, check_language: bool = True) -> CleanBatch:
        """Normalize the posts of `batch` for this model, and find authors of other languages."""
        clean = clean_authors(batch, self.model.text_settings)
        if not check_language:
            return clean
        only_to_warn = sum(batch.requires_prediction) == len(batch)
        languages = find_other_languages(self._active_model, clean.texts, batch.langs, only_to_warn)
        return replace(clean, other_languages=languages)

    def predict_batch(self, batch: CleanBatch) -> BatchPredictions:
        """Predict for every author of `batch` who has words, whatever their language."""
        predictions = self.predict_texts(batch.texts, batch.post_counts)
        return replace(predictions, ids=batch.authors.ids, extra=batch.authors.extra)

    def predict_texts(
        self, texts: Sequence[str], post_counts: Sequence[int] | IntArray | None = None
    ) -> BatchPredictions:
        """Predict from `texts` that are already clean. The result's ids are empty strings.

        Args:
            texts: One text per author. The empty string gets no prediction.
            post_counts: Each author's number of posts. By default, the lines of the text.
        """
        if post_counts is None:
            post_counts = [text.count("\n") for text in texts]
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        has_prediction = lengths > 0

        # Every row starts as the training prior.
        priors = {name: np.array(trait.prior, float) for name, trait in self._heads.items()}
        values = {name: np.tile(prior, (len(texts), 1)) for name, prior in priors.items()}
        indices: dict[str, IntArray] = {name: rows.argmax(axis=1) for name, rows in values.items()}
        nonempty_rows = np.flatnonzero(has_prediction)
        for start, end in pairwise(compute_batch_offsets(lengths[nonempty_rows])):
            rows = nonempty_rows[start:end]
            output = self.predictor.predict([texts[row] for row in rows.tolist()])
            for name in self._heads:
                values[name][rows], indices[name][rows] = output[name]
        self._apply_edition_rules(values, indices)
        return BatchPredictions(
            ids=[""] * len(texts),
            lang=self.lang,
            post_counts=np.asarray(post_counts, np.int64) * has_prediction,
            has_prediction=has_prediction,
            classes={name: trait.labels for name, trait in self._heads.items()},
            values=values,
            label_indices=indices,
            calibrated=self.predictor.calibrated,
        )

    def was_trained_on(self, batch: CleanBatch) -> BoolArray:
        """Return, with shape (n_authors,), whether each author is in the model's training data."""
        return self.model.find_trained(batch.texts, batch.authors.ids)

    def __repr__(self) -> str:
        return f"<Profiler {self.lang} {self.method}: {', '.join(self._heads)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the model, as the lookup tables are faster to rebuild than to send."""
        return type(self), (self.model, self.edition)

    def _run_task(self, batch: AuthorBatch, check_language: bool) -> _TaskResult:
        clean = self.clean_batch(batch, check_language=check_language)
        other_languages = [
            (row, language, self._keeps_labels(batch, row))
            for row, language in enumerate(clean.other_languages)
            if language
        ]
        return _TaskResult(self.predict_batch(clean), other_languages, clean.removed)

    def _keeps_labels(self, batch: AuthorBatch, row: int) -> bool:
        """Return whether PAN states this model's language for an author who seems to differ."""
        is_stated_other = find_stated_other_language(self.model, batch.langs[row])
        return batch.requires_prediction[row] and not is_stated_other

    def _find_allowed_combinations(self) -> dict[str, IntArray]:
        """Return, by trait, the label index in each combination that the model's edition allows.

        The arrays have the shape (n_combinations,). The result is empty if there is no constraint.
        """
        years = [year for group in self._active_model.head_groups for year in group.editions]
        editions = [edition for year, edition in EDITIONS.items() if year in (self.edition, *years)]
        labels = {name: trait.labels for name, trait in self._heads.items()}
        combinations = [
            combination
            for edition in editions
            for combination in edition.allowed_combinations
            if all(label in labels.get(name, ()) for name, label in combination.items())
        ]
        return {
            name: np.array([labels[name].index(combination[name]) for combination in combinations])
            for name in (combinations[0] if combinations else ())
        }

    def _apply_edition_rules(
        self, values: Mapping[str, FloatArray], label_indices: dict[str, IntArray]
    ) -> None:
        """Modify the arguments: clip PAN's personality traits, and allow only valid labels."""
        if self.edition:  # otherwise, traits of these names are the user's, on any scale
            for name in set(PERSONALITY).intersection(EDITIONS[self.edition].columns, values):
                if not self._heads[name].labels:
                    values[name].clip(*PERSONALITY_RANGE, out=values[name])
        if allowed := self._allowed_combinations:
            # Shape (n_traits, n_authors, n_combinations).
            terms = np.array([values[name][:, indices] for name, indices in allowed.items()])
            joint_scores = terms.prod(axis=0) if self.predictor.calibrated else terms.sum(axis=0)
            best = joint_scores.argmax(axis=1)
            label_indices.update({name: indices[best] for name, indices in allowed.items()})


def clean_authors(batch: AuthorBatch, settings: TextSettings) -> CleanBatch:
    """Normalize the posts of `batch` under `settings`, without a language check."""
    normalized = normalize_batch(batch.posts, batch.offsets, settings)
    texts = list(normalized.texts)
    for row in np.flatnonzero(~normalized.has_words):
        texts[row] = ""
    post_counts = np.where(normalized.has_words, normalized.post_counts, 0)
    return CleanBatch(batch, texts, post_counts, [None] * len(texts), normalized.removed_counts)


def _iter_batches(authors: Iterable[AuthorInput], size: int) -> Iterator[AuthorBatch]:
    return map(AuthorBatch.from_authors, batched(iter_authors(authors), size, strict=False))
