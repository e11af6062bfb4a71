"""The printable cube template. FACES defines both the drawing and the marker set, so the two always agree."""

from typing import NamedTuple

import cv2
import numpy as np

from hoi_capture.cube.marker_set import MarkerSet
from hoi_perception.core.array_types import Array
from hoi_perception.errors import InputError

DICTIONARY_NAME = "DICT_4X4_50"
MARKER_TO_FACE_RATIO = 0.75  # the remainder is the white border that marker detection requires
MIN_SIDE_MM = 20
MAX_SIDE_MM = 55  # fits both A4 and US Letter within a printer's margins
PAGE_WIDTH_MM = 190
PAGE_HEIGHT_MM = 259
TOP_MARGIN_MM = 14
RULER_BOTTOM_MARGIN_MM = 9
RULER_LENGTH_MM = 100
TAB_WIDTH_MM = 8
_X, _Y, _Z = np.eye(3)
_UNIT_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


class Face(NamedTuple):
    """A face's grid cell on the page, and the cube-frame axes that point right and down on the page."""

    column: int
    row: int
    right_axis: Array
    down_axis: Array


class GlueTab(NamedTuple):
    marker_id: int
    direction: tuple[int, int]  # outward from the face, in page coordinates


FACES = (  # indexed by marker ID
    Face(column=1, row=1, right_axis=_X, down_axis=-_Y),
    Face(column=2, row=1, right_axis=-_Z, down_axis=-_Y),
    Face(column=1, row=0, right_axis=_X, down_axis=_Z),
    Face(column=0, row=1, right_axis=_Z, down_axis=-_Y),
    Face(column=1, row=2, right_axis=_X, down_axis=-_Z),
    Face(column=1, row=3, right_axis=_X, down_axis=_Y),
)
GLUE_TABS = (  # one for each of the seven cut edges
    GlueTab(marker_id=2, direction=(-1, 0)),
    GlueTab(marker_id=2, direction=(1, 0)),
    GlueTab(marker_id=2, direction=(0, -1)),
    GlueTab(marker_id=4, direction=(-1, 0)),
    GlueTab(marker_id=4, direction=(1, 0)),
    GlueTab(marker_id=5, direction=(-1, 0)),
    GlueTab(marker_id=5, direction=(1, 0)),
)


def create_cube_marker_set(side_mm: float) -> MarkerSet:
    if not MIN_SIDE_MM <= side_mm <= MAX_SIDE_MM:
        raise InputError(f"--side-mm must be {MIN_SIDE_MM} to {MAX_SIDE_MM} to fit the page, got {side_mm:g}")
    corners_m = {}
    for marker_id, face in enumerate(FACES):
        center = np.cross(face.down_axis, face.right_axis) / 2
        offsets = MARKER_TO_FACE_RATIO * _UNIT_SQUARE @ np.array([face.right_axis, face.down_axis])
        corners_m[marker_id] = side_mm / 1000 * (center + offsets)
    return MarkerSet(DICTIONARY_NAME, corners_m)


def render_definition_json(side_mm: float) -> str:
    side_m = side_mm / 1000
    marker_size_m = round(MARKER_TO_FACE_RATIO * side_m, 6)
    return create_cube_marker_set(side_mm).to_json(cube_side_m=side_m, marker_size_m=marker_size_m)


def _format_points(points: Array) -> str:
    return " ".join(f"{x:.3f},{y:.3f}" for x, y in points)


def _get_face_center_mm(face: Face, side_mm: float) -> Array:
    return np.array([PAGE_WIDTH_MM / 2 + (face.column - 1) * side_mm, TOP_MARGIN_MM + (face.row + 0.5) * side_mm])


def _compute_tab_outline(tab: GlueTab, side_mm: float) -> Array:
    normal = np.array(tab.direction)
    tangent = normal[::-1]
    half_side_mm = side_mm / 2
    trapezoid_mm = np.array(
        [
            (0, -half_side_mm),
            (TAB_WIDTH_MM, TAB_WIDTH_MM - half_side_mm),
            (TAB_WIDTH_MM, half_side_mm - TAB_WIDTH_MM),
            (0, half_side_mm),
        ]
    )
    edge_center_mm = _get_face_center_mm(FACES[tab.marker_id], side_mm) + normal * half_side_mm
    return np.asarray(edge_center_mm + trapezoid_mm @ np.array([normal, tangent]))


def _render_outline(points_mm: Array) -> str:
    return f'<polygon points="{_format_points(points_mm)}" fill="none" stroke="#bbb" stroke-width="0.2"/>'


def _render_marker(dictionary: cv2.aruco.Dictionary, marker_id: int, side_mm: float) -> str:
    cells = cv2.aruco.generateImageMarker(dictionary, marker_id, dictionary.markerSize + 2)
    cell_size_mm = MARKER_TO_FACE_RATIO * side_mm / len(cells)
    center_mm = _get_face_center_mm(FACES[marker_id], side_mm)
    black_cells = np.argwhere(cells == 0)[:, ::-1] + 0.5 - len(cells) / 2
    # A single path, because separate squares print with hairline gaps between them.
    squares = "".join(f"M{_format_points(center_mm + cell_size_mm * (cell + _UNIT_SQUARE))}z" for cell in black_cells)
    return f'<path id="marker{marker_id}" d="{squares}"/>'


def _render_ruler(side_mm: float) -> list[str]:
    x = (PAGE_WIDTH_MM - RULER_LENGTH_MM) / 2
    y = PAGE_HEIGHT_MM - RULER_BOTTOM_MARGIN_MM
    ticks = "".join(f"M{x + mm},{y}v{-4 if mm % 10 == 0 else -2}" for mm in range(RULER_LENGTH_MM + 1))
    caption = f"Print at 100%: this ruler must measure {RULER_LENGTH_MM} mm, and a face {side_mm:g} mm."
    return [
        f'<path id="ruler" d="M{x},{y}h{RULER_LENGTH_MM}{ticks}" stroke="black" stroke-width="0.15"/>',
        f'<text x="{PAGE_WIDTH_MM / 2}" y="{y + 5}" font-family="sans-serif" font-size="3.5" text-anchor="middle">'
        f"{caption}</text>",
    ]


def render_template_svg(side_mm: float) -> str:
    dictionary = create_cube_marker_set(side_mm).dictionary
    page_size = f'width="{PAGE_WIDTH_MM}mm" height="{PAGE_HEIGHT_MM}mm" viewBox="0 0 {PAGE_WIDTH_MM} {PAGE_HEIGHT_MM}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {page_size}>',
        *(_render_outline(_get_face_center_mm(face, side_mm) + side_mm * _UNIT_SQUARE) for face in FACES),
        *(_render_outline(_compute_tab_outline(tab, side_mm)) for tab in GLUE_TABS),
        *(_render_marker(dictionary, marker_id, side_mm) for marker_id in range(len(FACES))),
        *_render_ruler(side_mm),
        "</svg>\n",
    ]
    return "\n".join(lines)
