import json
import os
from pathlib import Path

import pytest

from hoi_perception.errors import InputError
from hoi_perception.io.labels import LabeledFrame, read_labels, validate_mask_size, write_labels

HAND = {"side": "left", "box": [1, 2, 3, 4], "state": "free"}
WIDE_FIELDS = {"state": "contact", "grasp": "pinch", "object": "pen", "joints_weight": 0.5, "contact_weight": 0.25}


def format_line(frame_index=0, other_hands=(), **hand_fields):
    row = {"file": "val/é.mp4", "frame": frame_index, "hands": [HAND | hand_fields], "other_hands": other_hands}
    return json.dumps(row, ensure_ascii=False)


def read_single_frame(directory, line):
    (directory / "val.jsonl").write_text(line, "utf-8")
    ((frame,),) = read_labels(directory / "val.jsonl").values()
    return frame


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_read_labels_windows_encoding_returns_sorted_frames(tmp_path, encoding):
    (tmp_path / "val").mkdir()
    (tmp_path / "val.jsonl").write_bytes(f"{format_line(5)}\r\n\r\n{format_line(2)}".encode(encoding))
    frames = read_labels(tmp_path / "val")[tmp_path / "val/é.mp4"]
    assert [(frame.index, frame.hands[0].box) for frame in frames] == [(2, (1, 2, 3, 4)), (5, (1, 2, 3, 4))]


def test_read_labels_concatenated_files_with_bom_returns_all_frames(tmp_path):
    (tmp_path / "val.jsonl").write_bytes(b"".join(f"{format_line(index)}\n".encode("utf-8-sig") for index in (0, 1)))
    (frames,) = read_labels(tmp_path / "val.jsonl").values()
    assert [frame.index for frame in frames] == [0, 1]


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("{", "Expecting"),
        ('{"file": "a", "frame": 0}', "missing required field `hands`"),
        (format_line(-1), r">= 0 - at `\$.frame`"),
        (format_line(side="L"), r"'L' - at `\$.hands\[0\].side`"),
        (format_line(grasp="hook"), r"'hook' - at `\$.hands\[0\].grasp`"),
        (format_line(box=[3, 2, 1, 4]), "box .* has no area"),
        (format_line(joints=[[1, 2, 2]]), "joints has 1 entries; expected 21"),
        (format_line(box=[1, 2, 3, None]), r"got `null` - at `\$.hands\[0\].box\[3\]`"),
        (format_line(box=[1, 2, 3, float("nan")]), r"at `\$.hands\[0\].box\[3\]`"),
        (format_line(hand_mask={"size": [2, 2], "counts": [1, 3]}), "compressed COCO RLE"),
    ],
)
def test_read_labels_invalid_line_names_line_and_field(tmp_path, line, expected_message):
    (tmp_path / "val.jsonl").write_text(f"{format_line()}\n{line}\n", "utf-8")
    with pytest.raises(InputError, match=f"line 2: .*{expected_message}"):
        read_labels(tmp_path / "val.jsonl")


@pytest.mark.parametrize("fields", [{}, dict.fromkeys(("grasp", "object", "joints_weight", "contact_weight"))])
def test_read_labels_absent_or_null_fields_use_defaults(tmp_path, fields):
    (hand,) = read_single_frame(tmp_path, format_line(**fields)).hands
    assert (hand.grasp, hand.object_name, hand.joints_weight, hand.contact_weight) == (None, None, 1, 1)


def test_read_labels_other_hands_are_separate_and_complete(tmp_path):
    frame = read_single_frame(tmp_path, format_line(other_hands=[HAND | WIDE_FIELDS]))
    (hand,) = frame.other_hands
    assert len(frame.hands) == 1
    assert (hand.grasp, hand.object_name, hand.joints_weight, hand.contact_weight) == ("pinch", "pen", 0.5, 0.25)


def test_write_labels_round_trip_keeps_stored_keys(tmp_path):
    line = format_line(other_hands=[HAND], **WIDE_FIELDS)
    write_labels(tmp_path / "copy.jsonl", [read_single_frame(tmp_path, line)])
    expected = json.loads(line) | {"timeline": False, "first_person": True}
    assert json.loads((tmp_path / "copy.jsonl").read_text()) == expected


def test_write_labels_non_utf8_file_name_round_trips(tmp_path):
    media_path = tmp_path / Path(os.fsdecode(b"caf\xe9.jpg"))
    write_labels(tmp_path / "val.jsonl", [LabeledFrame(media_path=media_path, index=0, timeline=False, hands=())])
    assert list(read_labels(tmp_path / "val.jsonl")) == [media_path]


def test_validate_mask_size_other_resolution_raises(tmp_path):
    frame = read_single_frame(tmp_path, format_line(hand_mask={"size": ["2", "3"], "counts": "6"}))
    validate_mask_size(frame, (2, 3, 3))
    with pytest.raises(InputError, match=r"size is \[4, 6\], but its mask's is \[2, 3\]"):
        validate_mask_size(frame, (4, 6, 3))
