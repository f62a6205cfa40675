"""The candidate phrases for statements, against a reference implementation."""

from hypothesis import given
from hypothesis import strategies as st

from authorprof.text.features import extract_statements
from authorprof.text.normalization import POST_END
from authorprof.text.statements import MAX_TOKENS_BY_OPENER, hash_statements
from authorprof.text.tokens import Tokens

WORDS = ["my", "i'm", "soy", "estoy", "muy", "cansada", "cada", "wife", "72", "!"]


def list_candidates(words):
    """Return the candidate phrases of one post."""
    tokens, phrases = [*words, POST_END], []
    for start, word in enumerate(words):
        lengths = range(1, min(MAX_TOKENS_BY_OPENER.get(word, 0), len(tokens) - start) + 1)
        runs = [tokens[start : start + length] for length in lengths]
        literals = [" ".join(run).replace(f" {POST_END}", POST_END) for run in runs]
        phrases += literals
        phrases += [
            " ".join([*prefix, f"*{last[-3:]}"]) for *prefix, last in runs[1:3] if len(last) >= 5
        ]
        if word != "!" and (start == 0 or words[start - 1] == "!"):
            phrases += [f"^{phrase}" for phrase in (word, *literals[1:2])]
    return phrases


@given(st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=10), max_size=3))
def test_candidates_agree_with_the_reference_implementation(posts):
    features = extract_statements(Tokens([" ".join(words) + POST_END for words in posts]))
    expected = [list_candidates(words) for words in posts]
    actual = [
        features.hashes[a:b].tolist()
        for a, b in zip(features.offsets, features.offsets[1:], strict=False)
    ]
    assert actual == [hash_statements(phrases).tolist() for phrases in expected]
