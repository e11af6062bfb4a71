"""hoi-capture check, hoi-capture live and hoi-capture shoot."""

import argparse
import json
import math
from contextlib import ExitStack
from pathlib import Path

from hoi_capture.settings import DEFAULT_NAMESPACE, MIN_CAMERA_COUNT, NODE_NAMES, PARAMETER_NAMES
from hoi_perception.cli.options import Subparsers, add_command, add_namespace_option, parse_positive_int
from hoi_perception.errors import InputError


def add_commands(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "check", run_check, "Show what each camera sees: the cube, the screen and a hand")
    _add_rig_options(parser)
    parser.add_argument("--out", type=Path, default=Path("check.jpg"), metavar="JPEG", help="default: %(default)s")
    parser.add_argument(
        "--timeout-s", type=parse_positive_int, default=10, metavar="S", help="for the images (default: %(default)s)"
    )

    _add_rig_options(add_command(subparsers, "live", run_live, "Start the rig's two nodes"))

    parser = add_command(subparsers, "shoot", run_shoot, "Record samples on a key press or after a countdown")
    parser.add_argument("--countdown", type=parse_positive_int, metavar="S", help="capture every S seconds")
    parser.add_argument(
        "--samples", type=parse_positive_int, default=math.inf, metavar="N", help="stop after N accepted samples"
    )
    add_namespace_option(parser, DEFAULT_NAMESPACE)


def _add_rig_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--params", type=Path, metavar="FILE", help="parameter file, such as config/capture.yaml")
    parser.add_argument(
        "--cameras", type=int, nargs="+", default=[], metavar="INDEX", help="open these webcams as cam0, cam1 and so on"
    )
    parser.add_argument("--calibrations", metavar="DIR", help="directory with cam0.yaml, cam1.yaml and so on")
    add_namespace_option(parser, DEFAULT_NAMESPACE)


def _get_webcams(options: argparse.Namespace) -> dict[str, int]:
    """Return the webcams' indices by camera name."""
    indices = options.cameras
    if indices and (len(set(indices)) < max(len(indices), MIN_CAMERA_COUNT) or min(indices) < 0):
        raise InputError(f"--cameras needs at least {MIN_CAMERA_COUNT} different indices from 0, got {indices}")
    return {f"cam{position}": index for position, index in enumerate(indices)}


def _get_override_arguments(options: argparse.Namespace) -> list[str]:
    """Return the ROS arguments that set the parameters which the command line gives. JSON is valid YAML."""
    values = {"cameras": list(_get_webcams(options)), "calibrations": options.calibrations}
    assignments = (f"{name}:={json.dumps(value, ensure_ascii=False)}" for name, value in values.items() if value)
    return [argument for assignment in assignments for argument in ("-p", assignment)]


def run_check(options: argparse.Namespace) -> int:
    from hoi_capture.nodes.rig_check import check_rig, render_reports
    from hoi_capture.nodes.webcams import publish_webcams
    from hoi_perception.io.writers.image import write_image
    from hoi_perception.nodes.launcher import get_parameter_arguments
    from hoi_perception.nodes.session import ros_session

    if options.out.suffix.lower() not in (".jpg", ".jpeg"):
        raise InputError(f"--out must end in .jpg, got {options.out}")
    arguments = get_parameter_arguments(NODE_NAMES, options.namespace, options.params, PARAMETER_NAMES)
    with (
        ros_session(["--ros-args", *arguments, *_get_override_arguments(options)]) as stop_event,
        publish_webcams(_get_webcams(options), options.namespace),
    ):
        reports = check_rig(options.namespace, options.timeout_s, stop_event)
    print(*reports, sep="\n")
    write_image(options.out, render_reports(reports))
    print(f"the images are in {options.out}")
    return int(any(report.problems for report in reports))


def run_live(options: argparse.Namespace) -> int:
    from hoi_perception.nodes.launcher import run_nodes

    with ExitStack() as stack:
        if webcams := _get_webcams(options):
            if not (options.calibrations or options.params):
                raise InputError("--cameras needs --calibrations DIR, because a webcam reports no calibration")
            from hoi_capture.nodes.webcams import publish_webcams
            from hoi_perception.nodes.session import ros_session

            stack.enter_context(ros_session([]))
            stack.enter_context(publish_webcams(webcams, options.namespace))
        nodes = dict.fromkeys(NODE_NAMES, "hoi_capture.nodes.main")
        run_nodes(nodes, options.namespace, options.params, PARAMETER_NAMES, _get_override_arguments(options))
    return 0


def run_shoot(options: argparse.Namespace) -> int:
    from hoi_capture.nodes.trigger_client import run_trigger_client

    accepted_count = run_trigger_client(options.namespace, options.countdown, options.samples)
    print(f"{accepted_count} sample(s) accepted")
    return 0
