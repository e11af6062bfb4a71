import json

import numpy as np
import pytest

from hoi_capture.cube.marker_set import CORNERS_KEY, read_marker_set
from hoi_perception.errors import InputError
from support.rig_scene import MARKER_SET

CORNERS_M = MARKER_SET.corners_m[0]
DICTIONARY = {"dictionary": "DICT_4X4_50"}


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ({"dictionary": "4x4", CORNERS_KEY: {0: CORNERS_M.tolist()}}, "not an ArUco dictionary"),
        (DICTIONARY, f"missing required field `{CORNERS_KEY}`"),
        (DICTIONARY | {CORNERS_KEY: {}}, "lists no markers"),
        (DICTIONARY | {CORNERS_KEY: {77: CORNERS_M.tolist()}}, "has no marker 77"),
        (DICTIONARY | {CORNERS_KEY: {0: (1000 * CORNERS_M).tolist()}}, "in meters"),
        (DICTIONARY | {CORNERS_KEY: {0: (np.nan * CORNERS_M).tolist()}}, "coordinate nan"),
        (DICTIONARY | {CORNERS_KEY: {0: CORNERS_M[:3].tolist()}}, "length 4"),
        (DICTIONARY | {CORNERS_KEY: {0: CORNERS_M[[0, 2, 1, 3]].tolist()}}, "corners of a square"),
        ([], "Expected `object`"),
    ],
)
def test_read_marker_set_invalid_definition_names_file_and_cause(tmp_path, definition, message):
    path = tmp_path / "cube.json"
    path.write_text(json.dumps(definition))
    with pytest.raises(InputError, match=f"cube.json: .*{message}"):
        read_marker_set(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_read_marker_set_editor_encoding_gives_same_corners(tmp_path, encoding):
    path = tmp_path / "cube.json"
    path.write_text(MARKER_SET.to_json(), encoding=encoding, newline="\r\n")
    np.testing.assert_allclose(read_marker_set(path).corners_m[0], CORNERS_M)


def test_read_marker_set_quoted_numbers_give_same_corners(tmp_path):
    path = tmp_path / "cube.json"
    path.write_text(json.dumps(DICTIONARY | {CORNERS_KEY: {0: CORNERS_M.astype(str).tolist()}}))
    np.testing.assert_allclose(read_marker_set(path).corners_m[0], CORNERS_M)
