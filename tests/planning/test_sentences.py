import pytest


def summarize_items(planner, text):
    return [(item.text, item.kind, item.gloss) for item in planner.plan(text).items]


def test_phrase_takes_precedence_over_words(planner):
    assert summarize_items(planner, "Thank you, Ana") == [
        ("Thank you", "sign", "THANK-YOU"),
        ("Ana", "spelled", "ANA"),
    ]


def test_phrase_does_not_cross_sentence_boundary(planner):
    assert [item.text for item in planner.plan("I thank. You wait.").items][1:3] == ["thank", "You"]


def test_articles_and_copula_are_caption_only(planner):
    kinds = [item.kind for item in planner.plan("The boat is here.").items]
    assert kinds == ["caption", "sign", "caption", "sign"]


@pytest.mark.parametrize(
    ("word", "gloss"),
    [("boats", "BOAT"), ("waited", "WAIT"), ("helping", "HELP"), ("understood", "UNDERSTAND")],
)
def test_inflected_form_uses_base_sign(planner, word, gloss):
    assert summarize_items(planner, word) == [(word, "sign", gloss)]


@pytest.mark.parametrize("word", ["goods", "news", "booked", "waiter", "willing", "bugged"])
def test_false_inflection_is_spelled(planner, word):
    assert summarize_items(planner, word) == [(word, "spelled", word.upper())]


@pytest.mark.parametrize("text", ["don't", "don’t", "dont", "DON'T", "do not", "doesn't", "isn't"])
def test_contraction_preserves_negation(format_steps, text):
    assert format_steps(text) == "NOT"


@pytest.mark.parametrize(
    ("word", "expected_letters"),
    [
        ("José", "JOSE"),
        ("Jose\u0301", "JOSE"),
        ("Straße", "STRASSE"),
        ("Łukasz", "LUKASZ"),
        ("O’Brien", "OBRIEN"),
        ("Ana's", "ANA"),
        ("Nguyễn", "NGUYEN"),
    ],
)
def test_letters_are_folded_to_ascii(format_steps, word, expected_letters):
    assert format_steps(word) == " ".join(expected_letters)


@pytest.mark.parametrize("word", ["पानी", "ماء", "北京", "Иван"])
def test_non_latin_word_is_caption_only(planner, word):
    assert summarize_items(planner, f"Hello {word}.")[1] == (word, "caption", None)


def test_spelled_letter_span_covers_its_character(planner):
    plan = planner.plan("Hi, O'Néil")
    assert [plan.caption[slice(*segment.span)] for segment in plan.items[1].segments] == list(
        "ONéil"
    )


@pytest.mark.parametrize("text", ["", "   ", "?!", "🙂"])
def test_text_without_words_has_no_items(planner, text):
    assert planner.plan(text).items == ()


@pytest.mark.parametrize("text", ["PLEASE WAIT HERE", "Please Wait Here", "please\twait\nhere"])
def test_uniform_capitalization_does_not_imply_names(format_steps, text):
    assert format_steps(text) == "PLEASE | WAIT | HERE"


@pytest.mark.parametrize(
    ("text", "expected_markers"),
    [
        ("What is your name?", "www"),
        ("what is your name", "www"),
        ("Hello, how do I help?", "swww"),
        ("Do you need help?", "yyy"),
        ("hello do you need help", "syyy"),
        ("You need help?", "yyy"),
        ("Do you understand why?", "yyy"),
        ("You need what?", "www"),
        ("I understand why you wait.", "sssss"),
        ("When you need help, wait.", "sssss"),
        ("Do you need help? Wait here.", "yyyss"),
        ("I don't understand you.", "snns"),
        ("do not wait you need help", "nnsss"),
        ("Do not wait or help.", "nnnn"),
        ("No, wait here.", "nss"),
        ("Have a good boat.", "sss"),
    ],
)
def test_nonmanual_markers_match_clause_type(planner, text, expected_markers):
    markers = [item.segments[0].step.marker for item in planner.plan(text).items if item.segments]
    assert "".join(marker[0] for marker in markers) == expected_markers
