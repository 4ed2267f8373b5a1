import pytest

from signbox.core import checksum_file


@pytest.mark.parametrize("use_mmap", [False, True])
def test_read_rejects_truncated_or_corrupt_file(tmp_path, use_mmap):
    path = tmp_path / "new/file"
    assert checksum_file.read_file(path, use_mmap=use_mmap) is None
    checksum_file.write_file(path, b"some data")
    assert checksum_file.read_file(path, use_mmap=use_mmap) == b"some data"
    intact = path.read_bytes()
    for index in range(len(intact)):
        for corrupt in (intact[:index], intact[:index] + b"\xff" + intact[index + 1 :]):
            path.write_bytes(corrupt)
            assert checksum_file.read_file(path, use_mmap=use_mmap) is None


def test_write_preserves_symlink_target_and_existing_mapping(tmp_path):
    bundled, link = tmp_path / "shipped", tmp_path / "link"
    checksum_file.write_file(bundled, b"old")
    link.symlink_to(bundled)
    mapped = checksum_file.read_file(link, use_mmap=True)
    checksum_file.write_file(link, b"new")
    assert (mapped, checksum_file.read_file(bundled), checksum_file.read_file(link)) == (
        b"old",
        b"old",
        b"new",
    )


def test_read_rejects_zero_filled_file(tmp_path):
    for size in range(10):
        (tmp_path / "file").write_bytes(bytes(size))
        assert checksum_file.read_file(tmp_path / "file") is None


def test_failed_write_leaves_no_partial_file(tmp_path, monkeypatch):
    def write_partially(path, _data):
        path.touch()
        raise OSError("No space left on device")

    monkeypatch.setattr("pathlib.Path.write_bytes", write_partially)
    with pytest.raises(OSError, match="No space"):
        checksum_file.write_file(tmp_path / "file", b"data")
    assert not list(tmp_path.iterdir())
