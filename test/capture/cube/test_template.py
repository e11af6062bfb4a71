import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from hoi_capture.cli.main import main
from hoi_capture.cube.marker_set import read_marker_set
from hoi_capture.cube.pose_estimation import MarkerDetector
from hoi_capture.cube.template import FACES, GLUE_TABS

SIDE_MM = 40
PX_PER_MM = 10
CUBE_EDGE_COUNT = 12


class PrintedTemplate:
    """The output of hoi-capture print, rasterized, with its markers detected."""

    def __init__(self, directory):
        self.marker_set = read_marker_set(directory / "cube.json")
        self.svg = ElementTree.parse(directory / "cube.svg").getroot()
        page = np.full((259 * PX_PER_MM, 190 * PX_PER_MM), 255, np.uint8)
        for element in self.svg:
            if element.get("id", "").startswith("marker"):
                for cell_mm in np.array(re.findall(r"[\d.]+", element.get("d")), float).reshape(-1, 4, 2):
                    (x1, y1), (x2, y2) = np.rint(PX_PER_MM * cell_mm[[0, 2]]).astype(int)
                    page[y1:y2, x1:x2] = 0
        corners_px = MarkerDetector(self.marker_set).detect_markers(page)
        self.corners_mm = {marker_id: corners / PX_PER_MM for marker_id, corners in corners_px.items()}
        self.centers_mm = {marker_id: corners.mean(axis=0) for marker_id, corners in self.corners_mm.items()}

    def map_to_cube(self, marker_id, point_mm):
        """Return the position on the folded cube of a page point that lies in the marker's plane."""
        origin, right, _, down = self.corners_mm[marker_id]
        coordinates = np.linalg.solve(np.column_stack([right - origin, down - origin]), point_mm - origin)
        corners_m = self.marker_set.corners_m[marker_id]
        return corners_m[0] + coordinates @ (corners_m[[1, 3]] - corners_m[0])


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    directory = tmp_path_factory.mktemp("template")
    assert main(["print", "--out", str(directory), "--side-mm", str(SIDE_MM)]) == 0
    return PrintedTemplate(directory)


def test_template_page_has_millimeter_units(template):
    assert (template.svg.get("width"), template.svg.get("viewBox")) == ("190mm", "0 0 190 259")


def test_template_six_markers_have_specified_size(template):
    sides_mm = [np.linalg.norm(corners[0] - corners[1]) for corners in template.corners_mm.values()]
    assert sides_mm == pytest.approx([30] * 6, abs=0.15)


def test_template_fold_endpoints_coincide_on_cube(template):
    errors_m = []
    for first_id, second_id in itertools.combinations(template.centers_mm, 2):
        offset_mm = template.centers_mm[second_id] - template.centers_mm[first_id]
        if abs(np.linalg.norm(offset_mm) - SIDE_MM) < 1:
            endpoints_mm = template.centers_mm[first_id] + offset_mm / 2 + np.outer([-0.5, 0.5], offset_mm[::-1])
            errors_m += [
                template.map_to_cube(first_id, point_mm) - template.map_to_cube(second_id, point_mm)
                for point_mm in endpoints_mm
            ]
    np.testing.assert_allclose(errors_m, np.zeros((2 * (len(FACES) - 1), 3)), atol=3e-4)


def test_template_glue_tabs_cover_each_cut_edge(template):
    edge_centers_m = {
        tuple(template.map_to_cube(marker_id, template.centers_mm[marker_id] + 20 * np.array(direction)).round(3))
        for marker_id, direction in GLUE_TABS
    }
    assert len(edge_centers_m) == CUBE_EDGE_COUNT - (len(FACES) - 1)
