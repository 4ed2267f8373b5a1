"""SD card and USB volume images. Nothing is mounted on the host."""

import json
import subprocess

SECTOR_BYTES = 512
MB = 1 << 20
CARD_BYTES = 4096 * MB


def run_command(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
    return result.stdout


class Card:
    """A newly flashed 4 GB card image, with `boot_files` copied to its boot partition."""

    def __init__(self, image, directory, boot_files=None):
        self.directory = directory
        self.path = directory / "card.qcow2"
        self._base_image = directory / "flashed.img"
        run_command("cp", "--sparse=always", image, self._base_image)
        self._boot_partition = (
            f"{self._base_image}@@{_read_partitions(self._base_image)[0]['start'] * SECTOR_BYTES}"
        )
        for name, content in (boot_files or {}).items():
            (directory / name).write_bytes(content)
            run_command("mcopy", "-o", "-i", self._boot_partition, directory / name, "::")
        overlay = ["-f", "qcow2", "-F", "raw", "-b", self._base_image]
        run_command("qemu-img", "create", *overlay, self.path, str(CARD_BYTES))

    def discard(self):
        self._base_image.unlink()
        self.path.unlink()

    def extract_boot_file(self, name):
        if not (self.directory / name).exists():
            run_command("mcopy", "-i", self._boot_partition, f"::{name}", self.directory / name)
        return self.directory / name

    def is_system_unmodified(self):
        """Return whether nothing was written between the partition table and data partition."""
        extents = json.loads(run_command("qemu-img", "map", "--output=json", self.path))
        return all(
            extent["start"] + extent["length"] <= MB or extent["start"] >= self.data_offset
            for extent in extents
            if extent["depth"] == 0
        )

    @property
    def data_offset(self):
        return _read_partitions(self._base_image)[2]["start"] * SECTOR_BYTES

    def overwrite_data_partition(self):
        """Overwrite the start of the data partition so that fsck cannot repair it."""
        run_command("qemu-io", "-c", f"write -P 0x5a {self.data_offset} 128M", self.path)

    def extract_data_partition(self):
        """Return a copy of the data partition, asserting that it is clean after journal replay."""
        data = self.directory / "data.ext4"
        source = f"driver=raw,offset={self.data_offset},file.driver=qcow2,file.file.filename="
        run_command("qemu-img", "convert", "--image-opts", f"{source}{self.path}", data)
        replay = subprocess.run(["e2fsck", "-p", "-E", "journal_only", data], capture_output=True)
        assert replay.returncode in (0, 1), replay.stdout
        run_command("e2fsck", "-fn", data)
        return data


def _read_partitions(image):
    return json.loads(run_command("sfdisk", "--json", image))["partitiontable"]["partitions"]


def make_vocabulary_volume(directory, words, key, request=""):
    """Create a partitioned FAT32 volume image with a vocabulary of `words`."""
    content_directory = directory / "signbox"
    content_directory.mkdir(parents=True)
    (content_directory / "vocabulary.csv").write_text("\r\n".join(["word", *words, ""]))
    (content_directory / "signbox.key").write_bytes(key)
    (content_directory / "request.toml").write_text(request)
    volume = make_blank_volume(directory / "stick.img", ["mkfs.vfat", "-F", "32"], table="dos")
    run_command("mcopy", "-s", "-i", f"{volume}@@{MB}", content_directory, "::")
    return volume


def make_blank_volume(path, formatter, *, table=None, size_mb=64):
    """Create an unpartitioned volume image, or one with a "dos" or "gpt" partition `table`."""
    with path.open("wb") as file:
        file.truncate(size_mb * MB)
    run_command(*formatter, path)
    if table:
        path.write_bytes(bytes(MB) + path.read_bytes() + bytes(MB))
        run_command("sfdisk", "--label", table, path, input=f"{MB // SECTOR_BYTES},{size_mb}M\n")
    return path
