import pytest

from signbox.planning.uncertainty import annotate_caption


def plan_marked_text(planner, text):
    """Plan `text`, in which uncertain words are delimited by underscores."""
    return planner.plan_words((run, index % 2 == 1) for index, run in enumerate(text.split("_")))


def list_signed_words(plan):
    return [item.text for item in plan.items if item.kind != "caption"]


def test_uncertain_word_is_spelled_and_its_span_is_kept(planner):
    plan = plan_marked_text(planner, "Please wait _outside_ today.")
    assert [item.kind for item in plan.items] == ["sign", "sign", "spelled", "sign"]
    assert annotate_caption(plan.caption, plan.uncertain_spans) == "Please wait (outside?) today."


@pytest.mark.parametrize(
    "sentence",
    [
        "You [?] drive today.",
        "Pay [?].",
        "Do _not_ drive today.",
        "You _can't_ drive today.",
        "Pay _$15_ here today.",
        "_The boat leaves_ now.",
    ],
)
def test_unreliable_sentence_is_not_signed_and_its_neighbours_are(planner, sentence):
    plan = plan_marked_text(planner, f"Hello. {sentence} Wait here.")
    assert list_signed_words(plan) == ["Hello", "Wait", "here"]
    assert len(plan.items) == len(plan.caption.split())
