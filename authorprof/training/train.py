"""The public `train`, and the `Trainer` that it shares with the commands and cross-validation."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from authorprof._utils.formatting import format_list
from authorprof.errors import AuthorprofError
from authorprof.io.tables import TABLE_KEYWORDS, Input, TableOptions
from authorprof.methods.fitting.learner import Learner, get_learner_class, parse_settings
from authorprof.methods.fitting.settings import Settings, parse_flag
from authorprof.methods.fitting.training_set import TrainingSet
from authorprof.methods.fitting.vectors import VectorSource, resolve_vectors
from authorprof.profiler import Profiler
from authorprof.records import Author, ReadError
from authorprof.storage import store
from authorprof.storage.model import DEFAULT_METHOD, Model
from authorprof.text.languages import parse_language_code
from authorprof.training.base_models import BaseModels, BaseModelSource
from authorprof.training.corpora import CorpusLoader, LoadedCorpora, TrainingData
from authorprof.training.dataset import Dataset, HeadSpec

log = logging.getLogger(__name__)

_LOADER_KEYWORDS = ("labelled", "edition", "domain", "person", "group")


def train(
    authors: TrainingData,
    method: str = DEFAULT_METHOD,
    *,
    labels: str | Sequence[str] = (),
    labelled: Input | None = None,
    lang: str | None = None,
    edition: int | None = None,
    domain: str | None = None,
    person: str | None = None,
    heads: Sequence[HeadSpec] = (),
    start: BaseModelSource = None,
    vectors: VectorSource = None,
    seed: int = 0,
    jobs: int = 1,
    **settings: Any,
) -> Profiler:
    """Train a model for one language, on every trait that the authors have labels for.

    Args:
        authors: Labelled `Author`s, a `Corpus`, a pandas or Polars frame with a post per row, or
            the path of a table or PAN corpus. In a list of such corpora, each is a
            domain. A text label is a class, and None or NaN is a missing label.
        method: "ensemble", "de-svm" or "spi".
        labels: A table's label columns. "NAME:number" or "NAME:category" sets a label's type.
        labelled: A second table or frame that holds the `labels`, with an author per row.
        lang: Selects this language, and is assumed for the authors who state none.
        edition: The year of a PAN corpus, if it is not the one that is detected from the files.
        domain: A column, or key of `Author.extra`, that holds each author's corpus or genre.
        person: A column, or key of `Author.extra`, whose equal values mark one person.
        heads: The heads to fit, in order of precedence. By default, each trait gets one.
        start: An ensemble whose heads are adapted to the authors, as with `--from`: "bundled", a
            model directory, or a `Profiler`.
        vectors: Word vectors, as with `--vectors`.
        seed: The same seed gives the same model.
        jobs: The number of cores to use. It does not change the model.
        **settings: The method's settings, such as `balanced=True`, the text setting `keep_quotes`,
            the ensemble's `lexicon`, and table options such as `text_column="body"`.
    """
    trainer = Trainer(
        method,
        labels=labels,
        labelled=labelled,
        lang=lang,
        edition=edition,
        domain=domain,
        person=person,
        heads=heads,
        start=start,
        vectors=vectors,
        seed=seed,
        jobs=jobs,
        **settings,
    )
    corpora = trainer.loader.load_corpora(authors)
    if len(languages := list(corpora.authors_by_lang)) > 1:
        raise AuthorprofError(f"a model has one language: choose from {languages} with lang=")
    (dataset,) = trainer.build_datasets(corpora)
    return Profiler(trainer.fit_model(dataset, trainer.build_training_sets(dataset)))


class Trainer:
    """The steps of training, configured by the keywords of `train` and by `group`."""

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        *,
        labels: str | Sequence[str] = (),
        lang: str | None = None,
        heads: Sequence[HeadSpec] = (),
        start: BaseModelSource = None,
        vectors: VectorSource = None,
        keep_quotes: bool | str | None = None,
        seed: int = 0,
        jobs: int = 1,
        **keywords: Any,
    ) -> None:
        if jobs < 1:
            raise AuthorprofError(f"jobs must be at least 1, not {jobs}")
        self.seed, self.jobs, self._vectors, self._head_specs = seed, jobs, vectors, heads
        table_keywords = _pop_keywords(keywords, TABLE_KEYWORDS)
        loader_keywords = _pop_keywords(keywords, _LOADER_KEYWORDS)
        self._learner_options = _pop_keywords(keywords, get_learner_class(method).option_names)
        self.settings = parse_settings(method, keywords)
        for spec in heads:
            spec.validate(self.settings)
        self._base_models = BaseModels(start, method)
        label_columns = [labels] if isinstance(labels, str) else labels
        self.loader = CorpusLoader(
            table_options=TableOptions(**table_keywords, labels=label_columns),
            lang=parse_language_code(lang),
            keep_quotes=None if keep_quotes is None else parse_flag("keep_quotes", keep_quotes),
            keep_unlabelled=bool(heads),
            base_models=self._base_models,
            jobs=jobs,
            **loader_keywords,
        )

    def build_datasets(self, corpora: LoadedCorpora) -> list[Dataset]:
        """Return a dataset for each language of `corpora`."""
        authors_by_lang = corpora.authors_by_lang
        self._base_models.check_traits(
            {
                lang: dict.fromkeys(trait for author in authors for trait in author.labels)
                for lang, authors in authors_by_lang.items()
            }
        )
        names = {author.domain for authors in authors_by_lang.values() for author in authors}
        names.update(corpora.editions)
        for spec in self._head_specs:
            if unknown_names := sorted({*spec.corpora, *spec.corpus_weights} - names):
                raise AuthorprofError(
                    f"heads= names the corpus {unknown_names[0]!r}, but the corpora are "
                    f"{format_list(sorted(names), limit=20)}"
                )
        return [self.build_dataset(corpora, *item) for item in authors_by_lang.items()]

    def build_dataset(
        self, corpora: LoadedCorpora, lang: str, authors: Sequence[Author]
    ) -> Dataset:
        """Return the dataset of `authors`, who are some of those of `lang` in `corpora`."""
        text_settings = self.loader.get_text_settings(lang)
        base_model = self._base_models.get_model(lang)
        specs = self._head_specs
        dataset = Dataset(lang, authors, corpora.editions, text_settings, specs, base_model)
        dataset.check_labels(self.settings)
        return dataset

    def build_training_sets(self, dataset: Dataset) -> list[TrainingSet]:
        return dataset.build_training_sets(balanced=self.settings.is_balanced())

    def create_learner(self, dataset: Dataset, settings: Settings) -> Learner:
        dataset.log_summary(settings)
        return create_learner(
            dataset, settings, self._vectors, self.seed, self.jobs, **self._learner_options
        )

    def fit_model(self, dataset: Dataset, training_sets: Sequence[TrainingSet]) -> Model:
        return dataset.fit_model(self.create_learner(dataset, self.settings), training_sets)

    def train_and_save(
        self, data: TrainingData, output_directory: Path, overwrite: bool = False
    ) -> list[ReadError]:
        """Save a model for each language in `data`, and return the input that was skipped.

        The labels and destinations of all languages are checked before any model is fitted.
        """
        method = self.settings.method
        store.check_writable(output_directory)
        self._base_models.check_not_replaced(output_directory)
        corpora = self.loader.load_corpora(data)
        plans = [(each, self.build_training_sets(each)) for each in self.build_datasets(corpora)]
        for dataset, _ in plans:
            traits = dataset.count_labels()
            store.check_destination(output_directory, dataset.lang, method, traits, overwrite)
        models = [self.fit_model(dataset, training_sets) for dataset, training_sets in plans]
        store.save_models(models, output_directory, overwrite)
        for model in models:
            _log_saved_model(model, output_directory)
        return corpora.errors


def create_learner(
    dataset: Dataset,
    settings: Settings,
    vectors: VectorSource = None,
    seed: int = 0,
    jobs: int = 1,
    **learner_options: Any,
) -> Learner:
    """Return the learner of the method of `settings`, with the features of `dataset.texts`."""
    learner_class = get_learner_class(settings.method)
    if dataset.base_model:
        from authorprof.methods.ensemble.adaptation import AdaptingLearner

        learner_class = AdaptingLearner
        learner_options["base_model"] = dataset.base_model
    word_vectors = resolve_vectors(vectors, dataset.lang, dataset.texts)
    return learner_class(
        dataset.texts, settings, dataset.lang, seed, word_vectors, jobs, **learner_options
    )


def _pop_keywords(keywords: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {name: keywords.pop(name) for name in names if name in keywords}


def _log_saved_model(model: Model, output_directory: Path) -> None:
    model_directory = output_directory / model.lang / model.method
    log.info("Wrote %s: %s", model_directory, ", ".join(model.get_heads()))
    try:
        is_default = store.locate_model(output_directory, model.lang, None) == model_directory
    except AuthorprofError:  # there are several methods, and none is the default
        is_default = False
    if not is_default:
        log.warning(
            "%s also holds another method for %s. To use the new model, give --method %s",
            output_directory,
            model.lang,
            model.method,
        )
