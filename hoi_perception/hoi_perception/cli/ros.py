"""The commands hoi live, hoi play and hoi demo."""

import argparse
import shlex
import sys
from contextlib import ExitStack
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from hoi_perception.cli import run
from hoi_perception.cli.options import (
    Subparsers,
    add_command,
    add_namespace_option,
    add_source_options,
    create_source_options,
)
from hoi_perception.conversions.ros_names import DEFAULT_NAMESPACE
from hoi_perception.errors import InputError
from hoi_perception.nodes.environment import get_perception_nodes
from hoi_perception.settings import Settings

if TYPE_CHECKING:
    from hoi_perception.hands import Frame

DEMO_CLIP_FILENAME = "two_hands.mp4"
INPUT_HELP = "video, image, directory of frames, bag or camera index"


def add_commands(subparsers: Subparsers) -> None:
    live_parser = add_command(subparsers, "live", run_live_command, "Start the perception nodes")
    live_parser.add_argument("--composed", action="store_true", help="run the three stages in one process")
    live_parser.add_argument("--params", type=Path, metavar="FILE", help="parameters, as in config/perception.yaml")
    live_parser.add_argument("--log", type=Path, metavar="DIR", help="keep an activity log and its tables in DIR")

    play_parser = add_command(subparsers, "play", run_play_command, "Publish a file as camera topics")
    play_parser.add_argument("input", metavar="INPUT", help=INPUT_HELP)
    play_parser.add_argument("--loop", action="store_true", help="start again at the end, until Ctrl-C")
    play_parser.add_argument("--clock", action="store_true", help="publish the stamps on /clock, for use_sim_time")
    play_parser.add_argument("--wait", action="store_true", help="start only when there is a subscriber")
    add_source_options(play_parser)
    for parser in (live_parser, play_parser):
        add_namespace_option(parser, DEFAULT_NAMESPACE)

    demo_parser = add_command(
        subparsers,
        "demo",
        run_demo_command,
        "Play a clip through the nodes, print their events, and write a review page",
    )
    demo_parser.add_argument("input", nargs="?", metavar="INPUT", help=f"{INPUT_HELP}; default: a rendered clip")
    demo_parser.add_argument("--out", type=Path, default=Path("out/demo.mp4"), help="default: %(default)s")


def run_live_command(options: argparse.Namespace) -> int:
    from hoi_perception.nodes.launcher import check_ros_installed, run_nodes
    from hoi_perception.nodes.sensor_settings import SensorSettings
    from hoi_perception.nodes.transport_settings import TransportSettings

    parameter_names = [
        setting.name for setting in (*fields(Settings), *fields(TransportSettings), *fields(SensorSettings))
    ]
    with ExitStack() as stack:
        if options.log:
            check_ros_installed()
            from hoi_perception.nodes.activity_logger import log_activity

            stack.enter_context(log_activity(options.log, options.namespace))
        run_nodes(get_perception_nodes(composed=options.composed), options.namespace, options.params, parameter_names)
    return 0


def run_play_command(options: argparse.Namespace) -> int:
    from hoi_perception.nodes.player import play_input

    frame_count = play_input(
        options.input,
        create_source_options(options),
        options.namespace,
        loop=options.loop,
        publish_clock=options.clock,
        wait=options.wait,
    )
    print(f"published {frame_count} frame(s)")
    return 0


def run_demo_command(options: argparse.Namespace) -> int:
    from hoi_perception.io import open_footage
    from hoi_perception.nodes.demo import run_demo
    from hoi_perception.synthetic.demo_scene import create_demo_source
    from hoi_perception.synthetic.two_hand_scene import render_two_hand_frame

    if options.input and Path(options.input).resolve() == options.out.resolve():
        raise InputError(f"{options.input}: the overlay would replace the input; give another --out")
    source = open_footage(options.input) if options.input else create_demo_source(render_two_hand_frame)
    rendered_frames = [] if options.input else list(source)
    if rendered_frames:
        source = replace(source, frames=iter(rendered_frames))
    result = run_demo(source, options.out, report_event=partial(print, flush=True))
    print(f"{result.processed_count} of {result.published_count} frames processed; the overlay is in {options.out}")
    if source.is_live:
        return 0
    results_directory = options.out.with_name(f"{options.out.stem}_results")
    input_path = options.input or _write_clip(results_directory / DEMO_CLIP_FILENAME, rendered_frames, source.fps)
    return _write_review_page(Path(input_path), results_directory)


def _write_clip(path: Path, frames: list[Frame], fps: float) -> Path:
    from hoi_perception.io.writers.video import open_video_writer

    path.parent.mkdir(exist_ok=True)
    with open_video_writer(path, fps) as write_image:
        for frame in frames:
            write_image(frame.image)
    return path


def _write_review_page(input_path: Path, results_directory: Path) -> int:
    from hoi_perception.archive.update import INDEX_FILENAME

    parser = argparse.ArgumentParser()
    run.add_commands(parser.add_subparsers())
    arguments = ["run", "--clips", "--report", f"--out={results_directory}", "--", str(input_path)]
    exit_status = run.run_inputs(parser.parse_args(arguments))
    print(f"\nNext, try your own recordings: {shlex.quote(sys.argv[0])} run DIRECTORY --out out/mine --clips --report")
    print(f"Open {(results_directory / INDEX_FILENAME).resolve()}")
    return exit_status
