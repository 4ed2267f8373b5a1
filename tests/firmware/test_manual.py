"""The technician's manual documents every screen message."""

import re
from pathlib import Path

import pytest

from signbox.hardware import faults
from signbox.session import messages

MANUAL = (Path(__file__).parents[2] / "docs/technician.md").read_text()


@pytest.mark.parametrize("module", [faults, messages])
def test_manual_documents_every_message(module):
    source = Path(module.__file__).read_text()
    titles = re.findall(r'(?:Fault|Notice)\(\s*f?"([^"{]+)', source)
    assert titles
    assert [title for title in titles if f"| {title}" not in MANUAL] == []
