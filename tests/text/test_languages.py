"""Spellings and equivalents of language codes."""

import pytest

from authorprof import AuthorprofError
from authorprof.text.languages import get_equivalent_codes, parse_language_code


@pytest.mark.parametrize("spelling", ["en", " EN ", "en-GB", "en_US", "eng", "English"])
def test_spelling_is_parsed(spelling):
    assert parse_language_code(spelling) == "en"


def test_blank_spelling_is_none_and_invalid_spelling_raises():
    assert parse_language_code(" ") is None
    with pytest.raises(AuthorprofError, match="'not stated' is not a language code"):
        parse_language_code("not stated")


@pytest.mark.parametrize(
    ("code", "expected"), [("nb", ("nb", "no", "nn")), ("arz", ("arz", "ar")), ("en", ("en",))]
)
def test_equivalent_codes_start_with_code(code, expected):
    assert get_equivalent_codes(code) == expected
