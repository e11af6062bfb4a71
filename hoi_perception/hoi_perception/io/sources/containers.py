"""Reads the two container properties that OpenCV does not report: truncation and a mirroring display matrix."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

MP4_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide")
MATROSKA_MAGIC = b"\x1a\x45\xdf\xa3"
MATROSKA_HEADER_BYTES = 1 << 16
# The ProjectionPoseYaw element with 180 degrees, which is how Matroska stores a horizontal flip.
MATROSKA_FLIP_ELEMENTS = (b"\x76\x73\x88" + struct.pack(">d", 180), b"\x76\x73\x84" + struct.pack(">f", 180))
TRACK_MATRIX_END_OFFSET = 44  # in bytes from the end of a tkhd box of either version
MPEG_TS_SYNC_BYTE = b"\x47"
MPEG_TS_SYNC_OFFSETS = {188: 0, 192: 4}  # by packet size; camcorders prefix each packet with a timecode


class _Box(NamedTuple):
    kind: bytes
    start: int
    end: int


def _read_boxes(file: BinaryIO, start: int, end: int) -> Iterator[_Box]:
    while start + 8 <= end:
        file.seek(start)
        header = file.read(16)
        size = int.from_bytes(header[:4])
        kind = header[4:8]
        if size == 1:
            size = int.from_bytes(header[8:])
        if size < 8 or not kind.isalnum():  # a box that extends to the end of the file, or a phone's own trailer
            return
        yield _Box(kind, start, start + size)
        start += size


def _find_boxes(file: BinaryIO, start: int, end: int, kinds: list[bytes]) -> Iterator[_Box]:
    """Yield the complete boxes at the path `kinds`."""
    for box in _read_boxes(file, start, end):
        if box.kind == kinds[0] and box.end <= end:
            yield from _find_boxes(file, box.start + 8, box.end, kinds[1:]) if kinds[1:] else [box]


def _read_matroska_size(file: BinaryIO) -> int:
    end = 0
    for _ in ("EBML header", "segment"):
        file.seek(end + len(MATROSKA_MAGIC))
        size_field = file.read(8).ljust(8, b"\0")
        field_length = min(9 - size_field[0].bit_length(), 8)
        unknown_size = (1 << 7 * field_length) - 1  # all ones, which a live recording writes
        size = int.from_bytes(size_field[:field_length]) & unknown_size
        end += len(MATROSKA_MAGIC) + field_length + (0 if size == unknown_size else size)
    return end


def is_truncated(path: Path) -> bool:
    """Return whether an MP4, QuickTime, AVI, Matroska, WebM or MPEG-TS file is shorter than its container declares."""
    file_size = path.stat().st_size
    with path.open("rb") as file:
        header = file.read(1024)
        if header[4:8] in MP4_FIRST_BOXES:
            return any(box.end > file_size for box in _read_boxes(file, 0, file_size))
        if header.startswith(b"RIFF"):
            return file_size < int.from_bytes(header[4:8], "little") + 8 < 1 << 32
        if header.startswith(MATROSKA_MAGIC):
            return _read_matroska_size(file) > file_size
    return any(
        header[offset::packet_size].startswith(4 * MPEG_TS_SYNC_BYTE) and file_size % packet_size
        for packet_size, offset in MPEG_TS_SYNC_OFFSETS.items()
    )


def is_mirrored(path: Path) -> bool:
    """Return whether the display matrix of an MP4, QuickTime or Matroska file includes a reflection."""
    with path.open("rb") as file:
        header = file.read(MATROSKA_HEADER_BYTES)
        if header.startswith(MATROSKA_MAGIC):
            return any(element in header for element in MATROSKA_FLIP_ELEMENTS)
        if header[4:8] not in MP4_FIRST_BOXES:
            return False
        for box in _find_boxes(file, 0, path.stat().st_size, [b"moov", b"trak", b"tkhd"]):
            file.seek(max(box.end - TRACK_MATRIX_END_OFFSET, box.start))
            a, b, _, c, d = struct.unpack(">5i", file.read(20).ljust(20, b"\0"))
            if a * d < b * c:
                return True
    return False
