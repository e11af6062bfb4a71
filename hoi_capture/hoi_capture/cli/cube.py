"""hoi-capture print and hoi-capture cube."""

import argparse
import math
from pathlib import Path

from hoi_perception.cli.options import Subparsers, add_command
from hoi_perception.core.timing import DEFAULT_FPS
from hoi_perception.errors import InputError, add_error_context
from hoi_perception.system.atomic import write_atomically


def add_commands(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "print", run_print, "Write a printable cube template and its definition")
    parser.add_argument("--out", type=Path, default=Path(), metavar="DIR", help="directory for cube.svg and cube.json")
    parser.add_argument("--side-mm", type=float, default=50.0, metavar="N", help="20 to 55 (default: %(default)g)")

    parser = add_command(subparsers, "cube", run_cube, "Estimate the cameras' poses in a recording of the cube")
    parser.add_argument("directory", type=Path, metavar="DIR", help="contains NAME/ (images) and NAME.yaml per camera")
    parser.add_argument("--cube", type=Path, required=True, metavar="FILE", help="the cube definition")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="output file, in JSON Lines")
    parser.add_argument("--fps", type=float, default=DEFAULT_FPS, help="frame rate (default: %(default)g)")


def run_print(options: argparse.Namespace) -> int:
    from hoi_capture.cube.template import render_definition_json, render_template_svg

    definition_path = options.out / "cube.json"
    template_path = options.out / "cube.svg"
    contents = {
        definition_path: render_definition_json(options.side_mm).encode(),
        template_path: render_template_svg(options.side_mm).encode(),
    }
    for path, content in contents.items():
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path}: describes another cube, which may be in use; choose another --out")
    options.out.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(content)
    print(f"wrote {definition_path} and {template_path}; print the SVG from a browser at 100%, and check its ruler")
    return 0


def run_cube(options: argparse.Namespace) -> int:
    from hoi_capture.cube import recording
    from hoi_capture.cube.marker_set import read_marker_set

    if not 0 < options.fps < math.inf:
        raise InputError(f"--fps must be a finite number above 0, got {options.fps}")
    if options.out.resolve() == options.cube.resolve():
        raise InputError(f"{options.out}: the poses would replace the cube definition; choose another --out")
    marker_set = read_marker_set(options.cube)
    records = list(recording.estimate_recorded_poses(options.directory, marker_set, options.fps))
    with add_error_context(options.cube):
        recording.validate_marker_layout(records)
    recording.write_pose_records(records, options.out)  # also without a valid pose: each record states its reason
    with add_error_context(options.out):
        recording.validate_pose_count(records, marker_set)
    print(f"{options.out}: a pose for {recording.count_valid_poses(records)} of {len(records)} image(s)")
    return 0
