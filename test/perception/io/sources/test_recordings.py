import numpy as np
import pytest

from hoi_perception.io.sources.recordings import group_recordings
from support.bag_builder import BagBuilder


def group_names(directory, names):
    groups = group_recordings([directory / name for name in names])
    return [" ".join(str(path.relative_to(directory)) for path in group) for group in groups]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("GX020042.MP4 a.mp4 GX010042.MP4", ["GX010042.MP4 GX020042.MP4", "a.mp4"]),
        ("GH010001.MP4 GH010002.MP4 GH020001.MP4", ["GH010001.MP4 GH020001.MP4", "GH010002.MP4"]),
        ("GOPR0042.MP4 GP010042.MP4 GP020042.MP4", ["GOPR0042.MP4 GP010042.MP4 GP020042.MP4"]),
        ("gx010042.mp4 gx020042.mp4", ["gx010042.mp4 gx020042.mp4"]),
        ("GX010042.MP4 GX030042.MP4", ["GX010042.MP4", "GX030042.MP4"]),
        ("GX010042.MP4 GL020042.LRV", ["GX010042.MP4", "GL020042.LRV"]),
        ("a/GX010042.MP4 b/GX020042.MP4", ["a/GX010042.MP4", "b/GX020042.MP4"]),
        ("empty_0.bag empty_1.bag", ["empty_0.bag", "empty_1.bag"]),
    ],
)
def test_group_recordings_joins_only_consecutive_chapters(tmp_path, names, expected):
    for name in names.split():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert group_names(tmp_path, names.split()) == expected


@pytest.mark.parametrize("stems", [("rec_0", "rec_1"), ("2026-01-01-12-00-00_9", "2026-01-01-12-05-00_10")])
@pytest.mark.parametrize(("second_start_index", "expected_count"), [(3, 1), (0, 2), (300, 2)])
def test_group_recordings_joins_only_contiguous_bags(tmp_path, stems, second_start_index, expected_count):
    for stem, start_index in zip(stems, (0, second_start_index), strict=True):
        bag = BagBuilder("ros1")
        for index in range(start_index, start_index + 3):
            bag.add_image(index, np.zeros((2, 2, 3), np.uint8))
        bag.write_bag(tmp_path, stem)
    assert len(group_names(tmp_path, [f"{stem}.bag" for stem in stems])) == expected_count
