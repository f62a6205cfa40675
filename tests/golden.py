"""Recorded predictions of the bundled models for synthetic authors.

After retraining, run `python -m tests.golden` to record them again, and review the diff.
"""

import json

from authorprof import Profiler
from authorprof.storage import store
from tests.files import TEST_DATA

GOLDEN_PATH = TEST_DATA / "golden-predictions.json"

# Every author also has these posts, which exercise most normalization and tokenization rules.
SHARED_POSTS = [
    "@made_up #Made_Up2 https://example.org/a?b=1 www.example.nl 10:30, 3.5kg!!! :-) <3 ^_^",
    "<p>OK<br>o<b>k</b> &amp; cafe\u0301…</p> 👩🏽‍🚀 🇳🇱 ❤️ 😂😂",
]
POSTS = {
    "ar": [
        "والله اليوم كان طويل أوي، ومش عايزة أنزل الشغل بكرة",
        "رحت مع أختي السوق واشترينا قهوة وكتاب جديد",
        "الحمد لله على كل حال، الماتش كان حلو جداً",
    ],
    "en": [
        "Off to Cork for the weekend, should be grand",
        "I don't think it’s my favourite colour, but Mum loved it",
        "Finally repaired the bicycle. Unbelievable how long that took...",
    ],
    "es": [
        "Estoy cansada, pero mañana vamos a la playa con mis primas",
        "¿Vos sabés a qué hora empieza el partido? ¡Qué quilombo!",
        "Terminé el libro anoche y todavía no entiendo el final",
    ],
    "it": [
        "Sono andata al mercato stamattina, c'era un'aria bellissima",
        "Perché il treno è sempre in ritardo? Che pazienza",
        "Stasera pizza con gli amici e poi la partita",
    ],
    "nl": [
        "Vanochtend weer in de regen naar 't werk gefietst, heerlijk",
        "Mijn zusje heeft appeltaart gebakken en die is echt superlekker",
        "Zo'n wedstrijd zie je niet vaak, wat een doelpunt",
    ],
    "pt": [
        "Estou a ver o jogo no telemóvel, o autocarro nunca mais chega",
        "Fiquei muito contente com o pequeno-almoço de hoje, obrigada",
        "Amanhã a equipa vai de comboio, não há condições",
    ],
}


def list_bundled_models():
    """Return the language and method of each bundled model, as in `en/spi`."""
    manifests = store.read_manifests(None).values()
    return [f"{manifest.lang}/{manifest.method}" for manifest in manifests]


def compute_predictions(model_name):
    """Return every value that a model predicts, without an edition and for each of its editions."""
    lang, method = model_name.split("/")
    model = store.load_model(store.locate_model(None, lang, method))
    editions = sorted({year for group in model.head_groups for year in group.editions})
    predictions = {}
    for edition in [None, *editions]:
        (profile,) = Profiler(model, edition).predict([POSTS[lang] + SHARED_POSTS])
        class_scores = profile.probabilities or profile.scores
        for trait, label in profile.labels.items():
            values = class_scores[trait].values() if trait in class_scores else [label]
            predictions[f"{edition or 'general'} {trait}"] = [round(value, 5) for value in values]
    return predictions


if __name__ == "__main__":
    lines = [f'"{name}": {json.dumps(compute_predictions(name))}' for name in list_bundled_models()]
    GOLDEN_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")
