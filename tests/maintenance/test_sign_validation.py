from signbox.maintenance.sign_validation import check_signs
from signbox.vocabulary.formats.directory_reader import read_vocabulary
from support.vocabulary_builders import write_directory


def test_only_unused_clips_are_reported(tmp_path):
    table = "word,sign\nwarfarin,\nOkonkwo,IMG_7\nWho’s Kwame?,\ninsulin,spell\ncheers,thanks\n"
    used = ["warfarin", "img_7", "who's kwame", "thank-you", "doctor", "how are you", "5"]
    unused = ["20260101_1200", "IMG_8", "insulin", "warfrin"]
    directory = write_directory(
        tmp_path / "site", table, {f"signs/{n}.mp4": "" for n in used + unused}
    )
    warnings = list(check_signs(read_vocabulary(directory), {}))
    assert [line.partition(": no word in the list uses this clip; ")[0] for line in warnings] == [
        f"signs/{name}.mp4" for name in unused
    ]
    assert warnings[2].endswith("the sign for 'insulin' is set to 'spell'")
    assert warnings[3].endswith("(did you mean 'warfarin'?)")
