"""Options that several subcommands share."""

import argparse
import math
import re
from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from hoi_perception.core.timing import DEFAULT_FPS
from hoi_perception.settings import Settings, ValidatedSettings

if TYPE_CHECKING:
    from hoi_perception.io.sources.source import SourceOptions

type Subparsers = argparse._SubParsersAction[argparse.ArgumentParser]


def add_command(
    subparsers: Subparsers,
    name: str,
    command: Callable[[argparse.Namespace], int],
    summary: str,
    *,
    single_threaded: bool = True,
) -> argparse.ArgumentParser:
    """Register `command`, which returns the exit status. One that runs torch passes `single_threaded=False`."""
    parser = subparsers.add_parser(name, help=summary, description=summary)
    parser.set_defaults(command=command, single_threaded=single_threaded)
    return parser


def parse_positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive integer, got {text!r}")
    return int(text)


def add_source_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fps", type=float, default=DEFAULT_FPS, help="frame rate of a directory of frames (default: %(default)g)"
    )
    parser.add_argument("--camera", metavar="FILE", help="calibration (ROS, OpenCV or Kalibr), for the wrist's pose")
    parser.add_argument("--topic", help="a bag's image topic, if it holds several cameras")
    parser.add_argument("--start", type=float, default=0.0, metavar="S", help="skip the first S seconds")
    parser.add_argument("--end", type=float, default=math.inf, metavar="S", help="stop S seconds after the first frame")
    parser.set_defaults(fixed_frame="", trajectory=None)  # for a command without add_camera_pose_options


def add_camera_pose_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fixed-frame", default="", metavar="FRAME", help="also give the wrists in this frame of a bag"
    )
    parser.add_argument("--trajectory", metavar="FILE", help="the camera's poses in the TUM format, for a fixed frame")


def create_source_options(options: argparse.Namespace) -> SourceOptions:
    from hoi_perception.io.calibration import read_calibration
    from hoi_perception.io.sources.source import SourceOptions
    from hoi_perception.io.trajectory import read_trajectory

    camera = read_calibration(options.camera) if options.camera else None
    return SourceOptions(
        fps=options.fps,
        camera=camera,
        topic=options.topic,
        start_s=options.start,
        end_s=options.end,
        fixed_frame=options.fixed_frame,
        trajectory=read_trajectory(options.trajectory) if options.trajectory else (),
    )


def _parse_namespace(text: str) -> str:
    namespace = "/" + text.strip("/")
    if not re.fullmatch(r"/|(/[A-Za-z_][A-Za-z0-9_]*)+", namespace):
        raise argparse.ArgumentTypeError(f"{text!r} is not a ROS namespace such as /wearable")
    return namespace


def add_namespace_option(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--namespace", type=_parse_namespace, default=default, metavar="NS", help="default: %(default)s"
    )


def add_setting_options(parser: argparse.ArgumentParser, settings_class: type[ValidatedSettings] = Settings) -> None:
    group = parser.add_argument_group("settings")
    for setting in fields(settings_class):
        option = f"--{setting.name.replace('_', '-')}"
        description = setting.metadata["description"].replace("%", "%%")
        description_with_default = f"{description} (default: %(default)s)"
        if isinstance(setting.default, bool):
            group.add_argument(option, action=argparse.BooleanOptionalAction, default=setting.default, help=description)
        elif choices := setting.metadata.get("choices"):
            # Settings validates the value, so that the error is the same as in the nodes and in Python.
            metavar = "|".join(map(str, choices))
            group.add_argument(option, default=setting.default, metavar=metavar, help=description_with_default)
        elif isinstance(setting.default, str):
            group.add_argument(option, default=setting.default, metavar=setting.name.upper(), help=description)
        else:
            group.add_argument(
                option, type=type(setting.default), default=setting.default, metavar="N", help=description_with_default
            )


def get_setting_values(options: argparse.Namespace, settings_class: type[ValidatedSettings]) -> dict[str, Any]:
    return {setting.name: getattr(options, setting.name) for setting in fields(settings_class)}


def create_settings(options: argparse.Namespace) -> Settings:
    return Settings(**get_setting_values(options, Settings))
