from signbox.recognition.templates.spelling_variants import (
    compute_spelling_similarity,
    convert_ipa_to_latin,
    make_comparison_key,
)


def test_comparison_key_merges_spellings_but_not_different_words():
    assert make_comparison_key("Eight.") == make_comparison_key("8") == make_comparison_key("eight")
    for first, second in (("दिन", "दान"), ("1.5", "15"), ("we'll", "well"), ("el", "él")):
        assert make_comparison_key(first) != make_comparison_key(second)


def test_ipa_converts_to_latin_spelling():
    assert convert_ipa_to_latin("pˈaːni dʰˌənjəʋˈaːd") == "paani dhanyavaad"


def test_similarity_is_high_for_similar_pronunciations():
    assert compute_spelling_similarity(["Catherine"], ["Katerine"]) == 1
    assert compute_spelling_similarity(["Quizanto."], ["Kwyzanto"]) > 0.9
    assert compute_spelling_similarity(["Quizanto."], ["pharmacy"]) < 0.4


def test_similarity_is_maximum_over_pairs():
    assert compute_spelling_similarity(["boat", "Philip"], ["camp", "Filip"]) == 1
    assert compute_spelling_similarity([], ["boat"]) == 0
