import pytest

from signbox.audio.synthesis import convert_to_ipa
from signbox.core.errors import UserError
from signbox.recognition.templates.spelling_variants import convert_ipa_to_latin


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("好", "zh", "khau"),
        ("好", "cmn", "khau"),
        ("你好", "yue", "nei hou"),
        ("takk", "no", "tak"),
        ("takk", "nn", "tak"),
        ("みず", "ja", "mizu"),
        ("みず・みず", "ja", "mizu mizu"),
        ("mizu", "ja", "mizu"),
        ("みず", "en", "mizu"),
        ("вода", "en", "vada"),
        ("β", "en", "beira"),
    ],
)
def test_text_is_pronounced_as_words(text, language, expected):
    assert convert_ipa_to_latin(convert_to_ipa(text, language)) == expected


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("水", "ja"),
        ("お願い", "ja"),
        ("すゝむ", "ja"),
        ("水", "en"),
        ("水", "ko"),
        ("𠀀", "zh"),
        ("nǐ hǎo", "zh"),
        ("みず", "zh"),
    ],
)
def test_unreadable_script_is_rejected(text, language):
    with pytest.raises(UserError, match=f"cannot say '{text}'"):
        convert_to_ipa(text, language)
