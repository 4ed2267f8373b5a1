import pytest

from signbox.notation.dictionary import load_dictionary
from signbox.planning.planner import Planner
from signbox.vocabulary.model import Vocabulary


@pytest.fixture(scope="session")
def dictionary():
    return load_dictionary()


@pytest.fixture(scope="session")
def planner(dictionary):
    return Planner(dictionary, Vocabulary())


@pytest.fixture(scope="session")
def format_steps(planner):
    """A function that abbreviates a text's steps.

    In its result, "15" is a number form, "d1" a digit, "A" a letter and "|" a pause.
    """

    def format_text(text):
        segments = [segment for item in planner.plan(text).items for segment in item.segments]
        names = " ".join(segment.step.name + " |" * segment.step.ends_word for segment in segments)
        abbreviated = names.replace("number ", "").replace("digit ", "d").replace("letter ", "")
        return abbreviated.removesuffix(" |")

    return format_text
