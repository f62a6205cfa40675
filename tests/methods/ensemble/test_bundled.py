"""What the bundled ensembles guarantee beyond their golden predictions. All text is made up."""

import csv

import pytest

from authorprof import Author, Profiler, read_pan, train
from tests.files import EXAMPLES
from tests.methods.ensemble.corpora import assert_explanation_adds_up, predict_profiles

TWEETS = [
    "@ann omg my husband brought me flowers, I love him so much 😍 #blessed",
    "new nails and a girls night, I can't wait 💅 https://example.org/a",
    "@bea thank you lovely!! my mum says hi xx",
]
NOTICE = (
    "The boutique offers dresses, flowers and cosmetics for weddings. Lovely gifts for a husband "
    "or a mum are sold on the first floor, and nail care for girls is available on the second."
)


def predict_probability(lang, posts, trait="gender", label="female"):
    (profile,) = predict_profiles(Profiler.load(lang), [posts])
    return profile.probabilities[trait][label]


@pytest.mark.parametrize("lang", ["en", "es", "ar"])
def test_every_edition_but_2015_has_the_default_gender_head(lang):
    authors = read_pan(EXAMPLES / "pan17", lang=lang).authors
    editions = (None, 2017, 2018) + (2014, 2016) * (lang != "ar")
    runs = [Profiler.load(lang, edition=year).predict(authors) for year in editions]
    default, *others = (
        [profile.probabilities["gender"]["female"] for profile in run] for run in runs
    )
    assert others == [pytest.approx(default, abs=1e-5)] * len(others)


@pytest.mark.parametrize("method", ["ensemble", "de-svm", "spi"])
def test_personality_is_predicted_only_for_an_edition_that_requires_it(method):
    assert "open" not in Profiler.load("en", method).traits
    assert "open" in Profiler.load("en", method, edition=2015).traits
    assert Profiler.load("es", method, edition=2015).traits["age"][-1] == "50-xx"
    # Spanish SPI is trained on `pan15` alone for 2016, and that corpus has no group from 65.
    oldest_groups = ("35-49", "50-64") if method == "spi" else ("50-64", "65-xx")
    assert Profiler.load("es", method, edition=2016).traits["age"][-2:] == oldest_groups


@pytest.mark.parametrize("method", ["ensemble", "de-svm", "spi"])
def test_run_of_pan_2017_is_complete(cli, tmp_path, method):
    cli("predict", "-i", EXAMPLES / "pan17", "-o", tmp_path / "run.csv", "--method", method)
    rows = list(csv.DictReader((tmp_path / "run.csv").read_text().splitlines()))
    assert {row["lang"] for row in rows} == {"ar", "en", "es", "pt"}
    assert all(row["gender"] and row["variety"] for row in rows)


def test_word_has_less_weight_in_impersonal_text():
    def get_weight(ending):
        contributions = Profiler.load("en").explain([f"{NOTICE} {ending}"], "gender").contributions
        return next(c.value for c in contributions if (c.text, c.kind) == ("husband", "word"))

    assert (
        get_weight("I bought my own, for me.") > 1.3 * get_weight("It sells its own, for all.") > 0
    )


@pytest.mark.parametrize("posts", [TWEETS, [NOTICE], [TWEETS[0], NOTICE]])
@pytest.mark.parametrize("trait", ["gender", "variety", "age"])
def test_explanation_adds_up_under_either_expert_and_between_them(posts, trait):
    assert_explanation_adds_up(Profiler.load("en"), posts, trait)


@pytest.mark.parametrize(
    ("lang", "topic", "female_post", "male_post"),
    [
        ("es", "el partido fue largo", "Estoy muy emocionada", "Estoy muy emocionado"),
        ("es", "el partido fue largo", "Muy orgullosa de ellos", "Muy orgulloso de ellos"),
        ("ar", "المباراة كانت طويلة", "تعبانة من الشغل", "تعبان من الشغل"),
        ("it", "la partita era lunga", "Sono già arrivata", "Sono già arrivato"),
        ("pt", "o jogo foi longo", "Tô tão cansada", "Tô tão cansado"),
        ("en", "the match was long", "I’m a mum", "I’m a dad"),
        ("nl", "de wedstrijd was lang", "Ik ben moeder", "Ik ben vader"),
        ("ar", "المباراة كانت طويلة", "أنا تعبانة", "أنا تعبان"),
    ],
)
def test_one_statement_outweighs_much_other_text(lang, topic, female_post, male_post):
    posts = [f"{topic} {index}" for index in range(30)]
    female, male = (predict_probability(lang, [*posts, post]) for post in (female_post, male_post))
    assert female > male + 0.25


def test_explanation_shows_the_statement():
    explanation = Profiler.load("es").explain(
        ["el partido fue largo", "Estoy muy cansada"], "gender"
    )
    (statement,) = (each for each in explanation.contributions if each.kind == "statement")
    assert (explanation.label, statement.text) == ("female", "estoy muy cansada")
    assert statement.value > 0


def test_adjective_about_another_person_is_no_statement():
    explanation = Profiler.load("es").explain(["Ella está muy orgullosa de ellos"], "gender")
    assert "statement" not in {each.kind for each in explanation.contributions}


def test_explanation_shows_a_shape_as_typed():
    explanation = Profiler.load("en").explain(["Then I left, and i slept"], "age")
    shapes = {each.text for each in explanation.contributions if each.kind == "shape"}
    assert {"Then I", "and i"} <= shapes


def test_adaptation_keeps_the_statements_and_adds_none():
    statements = 10 * [("female", "estoy cansada"), ("male", "soy padre")]
    authors = [
        Author(str(i), [f"mi casa tiene {i} puertas", post], "es", labels={"gender": gender})
        for i, (gender, post) in enumerate(statements)
    ]
    adapted = train(authors, start="bundled")
    expected = Profiler.load("es").model.arrays["statement"]
    assert adapted.model.arrays["statement"].tolist() == expected.tolist()
    female, male = adapted.predict([["estoy muy enfadada"], ["estoy muy enfadado"]])
    assert female.probabilities["gender"]["female"] > male.probabilities["gender"]["female"] + 0.05


@pytest.mark.parametrize(
    ("lang", "post"),
    [
        ("en", "I'm a woman and my wife is away"),
        ("en", "As a woman, I fix my wife's truck and watch football with my girlfriend"),
        ("es", "Soy mujer y mi esposa está de viaje"),
        ("es", "Estoy cansada y mi mujer no está"),
        ("it", "Sono una donna e mia moglie è via"),
        ("pt", "Sou mulher e minha esposa viajou"),
        ("nl", "Ik ben een vrouw en mijn vrouw is weg"),
        ("ar", "أنا امرأة و زوجتي مسافرة"),
    ],
)
def test_self_report_outweighs_a_partner(lang, post):
    assert predict_probability(lang, [post]) > 0.7


def test_self_report_outweighs_a_long_text():
    posts = [f"{post} {index}" for index in range(40) for post in TWEETS]
    assert predict_probability("en", posts) > 0.95
    assert predict_probability("en", [*posts, "I am a 41 year old man."]) < 0.3


@pytest.mark.parametrize(
    ("lang", "post"),
    [
        ("en", "my wife and I went to the shop"),
        ("es", "mi esposa y yo fuimos a la tienda"),
        ("it", "io e mia moglie siamo al negozio"),
        ("pt", "eu e minha esposa fomos à loja"),
        ("nl", "mijn vrouw en ik gingen naar de winkel"),
    ],
)
def test_partner_alone_gives_at_most_95_percent(lang, post):
    assert 0.5 < predict_probability(lang, [post], label="male") <= 0.95


@pytest.mark.parametrize(
    ("lang", "post", "expected"),
    [
        ("en", "I am 72, retired, and my grandchildren visit", "65-xx"),
        ("en", "i'm 19 years old and my wife and kids are asleep", "18-24"),
        ("en", "I'm a 56-year-old student, and my homework is late", "50-64"),
        ("es", "Tengo 21 años y trabajo en el Congreso", "18-24"),
    ],
)
def test_stated_age_determines_the_age_group(lang, post, expected):
    assert predict_probability(lang, [post], "age", expected) > 0.7


def test_other_number_is_not_an_age():
    assert predict_probability("en", ["I'm 72 minutes late for school"], "age", "65-xx") < 0.3
