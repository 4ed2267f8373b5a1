"""Tests of the `signbox signs` command."""

import json

import numpy as np
import pygame

from signbox.cli.main import main

DRAFT = """DRAFTED
  words: drafted
  sources: asl-lex a; signer b
  strong: flat, palm down, fingers out, at neutral, move out 50
"""


def test_json_lists_glosses_without_letters_or_digits(capsys):
    assert main(["signs", "--json"]) == 0
    signs = {s["gloss"]: s for s in map(json.loads, capsys.readouterr().out.splitlines())}
    assert signs["THANK-YOU"]["words"][0] == "thank you"
    assert all(gloss.isupper() for gloss in signs)
    assert {sign["status"] for sign in signs.values()} == {"source-checked"}


def test_sheet_and_landmarks_are_written_for_selected_signs(tmp_path):
    sheet, output_directory = tmp_path / "sheet.png", tmp_path / "joints"
    assert (
        main(
            ["signs", "--sheet", str(sheet), "--landmarks", str(output_directory), "help", "thanks"]
        )
        == 0
    )
    assert len(np.unique(pygame.surfarray.array2d(pygame.image.load(sheet)))) > 300
    assert sorted(path.name for path in output_directory.iterdir()) == ["help.npz", "thank_you.npz"]
    with np.load(output_directory / "help.npz") as arrays:
        assert arrays["left"].shape == arrays["right"].shape == (len(arrays["pose"]), 21, 3)


def test_check_reports_draft_faults(tmp_path, capsys):
    path = tmp_path / "draft.signs"
    path.write_text(DRAFT + DRAFT.replace("DRAFTED", "BROKEN").replace("flat", "flap"))
    assert main(["signs", "--check", str(path)]) == 1
    errors = capsys.readouterr().err
    assert "draft.signs line 8: BROKEN: unknown handshape 'flap'" in errors
    assert "DRAFTED: posture 1, strong hand" in errors


def test_user_error_prints_one_line(tmp_path, capsys):
    assert main(["signs", "xyzzy"]) == 1
    assert capsys.readouterr().err == "signbox: xyzzy: no such sign\n"
    assert main(["signs", "help", "--sheet", str(tmp_path / "absent" / "sheet.png")]) == 1
    assert capsys.readouterr().err.count("\n") == 1
