"""Refits the bundled ensembles without some authors, on features that are computed only once."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from authorprof import Profiler
from authorprof.methods.fitting.folds import split_authors
from authorprof.records import Corpus
from authorprof.storage import store
from authorprof.training.cleaning import CleanAuthor
from authorprof.training.train import Trainer
from recipes.data import CORPORA, CORPUS_INFO, CorpusLoader, restore_age_labels
from recipes.ensemble import build_train_keywords

FOLD_COUNT = 5
FOLD_SEED = 101


class RecipeRefitter:
    """The features of one language's corpora. The vocabulary comes from all of their authors."""

    def __init__(self, corpora: Sequence[Corpus], train_keywords: Mapping[str, Any]) -> None:
        trainer, self.head_specs = Trainer(**train_keywords), train_keywords["heads"]
        (self.dataset,) = trainer.build_datasets(trainer.loader.load_corpora(corpora))
        self.learner = trainer.create_learner(self.dataset, trainer.settings)

    def get_authors(self, corpus_name: str) -> list[CleanAuthor]:
        return [author for author in self.dataset.authors if corpus_name in author.corpora]

    def fit(
        self,
        excluded_ids: Collection[str],
        traits: Collection[str] = (),
        edition: int | None = None,
    ) -> Profiler:
        """Fit the default heads or those of `edition`, for `traits` or all, on the others."""
        specs = [
            spec
            for spec in self.head_specs
            if (edition in spec.editions if edition else spec.is_default)
            and (not traits or any(trait in traits for trait in spec.traits))
        ]
        excluded = set(excluded_ids)
        indices = [i for i, author in enumerate(self.dataset.authors) if author.id not in excluded]
        training_sets = self.dataset.build_training_sets(indices, head_specs=specs)
        model = self.dataset.fit_model(self.learner, training_sets)
        return Profiler(restore_age_labels(model), edition)

    def iter_folds(
        self,
        corpus_name: str,
        traits: Collection[str],
        edition: int | None = None,
        *,
        by_person: bool = True,
    ) -> Iterator[tuple[Profiler, list[CleanAuthor]]]:
        """Yield each fold of a corpus, with the heads that are fitted on everything else."""
        indices = [
            i for i, author in enumerate(self.dataset.authors) if corpus_name in author.corpora
        ]
        authors = self.get_authors(corpus_name)
        group_ids = self.dataset.texts.group_ids[indices] if by_person else None
        for _, test_rows in split_authors(authors, FOLD_COUNT, FOLD_SEED, group_ids):
            test_authors = [authors[row] for row in test_rows]
            yield self.fit([author.id for author in test_authors], traits, edition), test_authors


@lru_cache(maxsize=1)
def get_refitter(loader: CorpusLoader, lang: str) -> RecipeRefitter:
    return RecipeRefitter(
        loader.load_training_corpora(CORPORA[lang]), build_train_keywords(loader, lang)
    )


def load_left_out_model(loader: CorpusLoader, corpus_name: str) -> Profiler:
    """Return the default heads of a corpus's language, trained without the corpus's domain.

    The model has the heads that the corpus can test. It is kept in the cache directory: delete it
    there after a change to the recipe.
    """
    lang, domain, *_ = CORPUS_INFO[corpus_name]
    directory = loader.cache_directory / "left-out" / domain
    if not (directory / lang).exists():
        refitter = get_refitter(loader, lang)
        authors = [author for author in refitter.dataset.authors if author.domain == domain]
        traits = {trait for author in authors for trait in author.labels}
        if domain.startswith("pan17"):  # no other corpus has all of its varieties
            traits.remove("variety")
        elif "variety" in traits:  # the gate learns from the corpora of the other heads
            traits.add("gender")
        store.write_models(
            [refitter.fit([author.id for author in authors], traits).model], directory
        )
    return Profiler.load(lang, model=directory)
