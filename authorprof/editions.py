"""The PAN editions as data: traits, file layouts, scorers and published results."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from authorprof.errors import AuthorprofError

PERSONALITY = ("extroverted", "stable", "agreeable", "conscientious", "open")
PERSONALITY_RANGE = (-0.5, 0.5)
LANGUAGES_WITH_AGE = ("en", "es")

Scorer = Literal["jar", "script"] | None
"""The form of the official scorer, or None if the organisers published none."""

Layout = Literal["plain", "no wrapper", "typed root", "text folder"]
"""What distinguishes an edition's author files: nothing, the absence of a `documents` element, a
`type` attribute on the root element, or a parent directory named `text`."""


class PublishedScores(NamedTuple):
    """The best scores of any team on the official test set, from the organisers' overview."""

    best: Mapping[str, Mapping[str, float]] = {}
    """Scores by metric, then by language."""
    final: float | None = None
    remark: str = ""


class Edition(NamedTuple):
    """The task, file formats and scoring rules of one PAN edition."""

    year: int
    languages: tuple[str, ...]
    """Language codes, in the order in which the official scorer reports them."""
    columns: tuple[str, ...]
    """The trait in each field of a truth file's line, after the author id."""
    attributes: Mapping[str, str]
    """Maps each XML attribute of a prediction to its trait."""
    ranking: tuple[str, ...]
    """The components of the final score, which is their mean. Each is a mean over languages."""
    formula: str
    """A description of the final score, for reports."""
    measures: tuple[str, ...]
    """The keys that the official scorer writes for a language, in order."""
    scorer: Scorer
    layout: Layout = "plain"
    flat: bool = False
    """Whether a run has one language and no subdirectory, with the genre in each prediction."""
    unranked: Mapping[str, str] = {}
    """Attributes that are scored against a trait, but do not count for the final score."""
    truth_spelling: Mapping[str, str] = {}
    """Maps a label to its spelling in the official truth files, where that differs."""
    types: tuple[str, ...] = ()
    """The labels of the trait `type`, in lower case."""
    masked: bool = False
    """Whether the posts have `#USER#`, `#URL#` and `#HASHTAG#` in place of the originals."""
    edition_specific_traits: tuple[str, ...] = ()
    """Traits whose label set differs from that of the other editions, and needs its own head."""
    allowed_combinations: tuple[Mapping[str, str], ...] = ()
    """The only combinations of labels that may be predicted. Empty if there is no constraint."""
    keep_quotes: bool = False
    """Whether training keeps reposts and quotations, because the task is about shared content."""
    published: PublishedScores = PublishedScores()

    def get_traits(self, lang: str) -> tuple[str, ...]:
        """Return the traits to predict for `lang`. Some languages have only a placeholder age."""
        return tuple(name for name in self.columns if name != "age" or lang in LANGUAGES_WITH_AGE)

    def get_attribute(self, trait: str) -> str:
        """Return the XML attribute whose value counts for `trait` in the final score."""
        return next((name for name, value in self.attributes.items() if value == trait), trait)


def _map_to_self(*traits: str) -> dict[str, str]:
    return {trait: trait for trait in traits}


def _make_single_trait_edition(
    year: int, languages: tuple[str, ...], scorer: Scorer, *labels: str
) -> Edition:
    """Return an edition whose only trait is `type`, with `labels` as the truth files spell them."""
    return Edition(
        year,
        languages,
        columns=("type",),
        attributes=_map_to_self("type"),
        ranking=("type",),
        formula="accuracy, mean over languages",
        measures=("lang", "type"),
        scorer=scorer,
        truth_spelling={label.lower(): label for label in labels},
        types=tuple(label.lower() for label in labels),
        masked=True,
        keep_quotes=True,
    )


_AGE_GENDER = {"age_group": "age", "gender": "gender"}
_UPPER_CASE = {"male": "MALE", "female": "FEMALE"}
_THREE_MEANS = "mean of gender, {} and joint accuracy, each a mean over languages"

EDITIONS = {
    edition.year: edition
    for edition in (
        Edition(
            2014,
            languages=("en", "es"),
            columns=("gender", "age"),
            attributes=_AGE_GENDER,
            ranking=("joint",),
            formula="joint accuracy, mean over the sets given",
            measures=("both", "instancesDone", "language", "gender", "age", "instances", "genre"),
            scorer="script",
            layout="typed root",
            flat=True,
            truth_spelling=_UPPER_CASE,
        ),
        Edition(
            2015,
            languages=("en", "es", "it", "nl"),
            columns=("gender", "age", *PERSONALITY),
            attributes=_AGE_GENDER | _map_to_self(*PERSONALITY),
            ranking=("joint or gender", "personality"),
            formula="(joint or gender accuracy + 1 - mean RMSE) / 2, mean over languages",
            measures=("lang", "gender", "age", "both", *PERSONALITY, "RMSE", "GLOBAL"),
            scorer="jar",
            layout="no wrapper",
            flat=True,
            truth_spelling={"male": "M", "female": "F", "50-xx": "50-XX", "xx-xx": "XX-XX"},
            edition_specific_traits=("age",),
            published=PublishedScores(
                {
                    "gender": {"en": 0.8592, "es": 0.9659, "it": 0.8611, "nl": 0.9688},
                    "age": {"en": 0.8380, "es": 0.7955},
                    "mean RMSE": {"en": 0.1442, "es": 0.1235, "it": 0.1044, "nl": 0.0563},
                    "global score": {"en": 0.7906, "es": 0.8215, "it": 0.8658, "nl": 0.9406},
                },
                final=0.8404,
            ),
        ),
        Edition(
            2016,
            languages=("en", "es", "nl"),
            columns=("gender", "age"),
            attributes=_AGE_GENDER,
            ranking=("gender", "age", "joint"),
            formula=_THREE_MEANS.format("age"),
            measures=("lang", "gender", "age", "both"),
            scorer="jar",
            layout="typed root",
            flat=True,
            truth_spelling=_UPPER_CASE,
            published=PublishedScores(
                {
                    "gender": {"en": 0.7564, "es": 0.7321, "nl": 0.6180},
                    "age": {"en": 0.5897, "es": 0.5179},
                    "joint": {"en": 0.3974, "es": 0.4286},
                },
                final=0.5258,
                remark=" (trained on Twitter; tested on blogs, or reviews in Dutch)",
            ),
        ),
        Edition(
            2017,
            languages=("es", "en", "pt", "ar"),
            columns=("gender", "variety"),
            attributes=_map_to_self("variety", "gender"),
            ranking=("gender", "variety", "joint"),
            formula=_THREE_MEANS.format("variety"),
            measures=("lang", "gender", "variety", "both"),
            scorer="jar",
            published=PublishedScores(
                {
                    "gender": {"ar": 0.8031, "en": 0.8233, "es": 0.8321, "pt": 0.8700},
                    "variety": {"ar": 0.8313, "en": 0.9004, "es": 0.9621, "pt": 0.9850},
                    "joint": {"ar": 0.6831, "en": 0.7429, "es": 0.8036, "pt": 0.8575},
                },
                final=0.8361,  # the formula on the winner's figures; the overview prints .8599
            ),
        ),
        Edition(
            2018,
            languages=("es", "en", "ar"),
            columns=("gender",),
            attributes={"gender_txt": "gender", "gender_comb": "gender"},
            ranking=("gender",),
            formula="accuracy from text (gender_txt), mean over languages",
            measures=("lang", "gender_txt", "gender_img", "gender_comb"),
            scorer="jar",
            layout="text folder",
            unranked={"gender_img": "gender", "gender_comb": "gender"},
            published=PublishedScores(
                {"gender": {"ar": 0.8170, "en": 0.8221, "es": 0.8200}}, remark=" (text only)"
            ),
        ),
        Edition(
            2019,
            languages=("es", "en"),
            columns=("type", "gender"),
            attributes=_map_to_self("type", "gender"),
            ranking=("type", "gender"),
            formula="mean of type and gender accuracy over languages",
            measures=("lang", "type", "gender"),
            scorer=None,
            types=("bot", "human"),
            allowed_combinations=(
                {"type": "bot", "gender": "bot"},
                {"type": "human", "gender": "female"},
                {"type": "human", "gender": "male"},
            ),
            keep_quotes=True,
        ),
        _make_single_trait_edition(2020, ("es", "en"), None, "0", "1"),
        _make_single_trait_edition(2021, ("es", "en"), "jar", "0", "1"),
        _make_single_trait_edition(2022, ("en",), "jar", "I", "NI"),
    )
}
DEFAULT_EDITION = EDITIONS[2017]
"""Assumed for files that have no distinguishing feature of another edition."""


def get_edition(year: int) -> Edition:
    """Return the edition of `year`, or raise an error that lists the supported years."""
    if year not in EDITIONS:
        raise AuthorprofError(
            f"edition={year!r} is not a supported PAN edition: choose from {list(EDITIONS)}"
        )
    return EDITIONS[year]
