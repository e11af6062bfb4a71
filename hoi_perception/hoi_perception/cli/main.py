"""Parses the command line, and reports expected errors in one line."""

import argparse
import io
import logging
import sys
from collections.abc import Sequence
from types import ModuleType

from hoi_perception.cli import evaluate, experiment, export, hand_size, label, ros, run, train
from hoi_perception.errors import InputError, NodeError, format_error
from hoi_perception.system.process import configure_process

ROS_MODULES = {"rclpy", "hoi_msgs", "sensor_msgs", "std_msgs", "builtin_interfaces"}
TRAINING_MODULES = {"torch", "onnx", "onnxscript", "safetensors", "transformers", "huggingface_hub"}
EXPORT_MODULES = {"pyarrow", "rerun"}
EXIT_STATUS_INTERRUPTED = 130  # 128 + SIGINT


def main(arguments: Sequence[str] | None = None) -> int:
    summary = "Hands, held objects and interactions from a wearable camera."
    return run_program("hoi", summary, (run, export, ros, hand_size, label, train, evaluate, experiment), arguments)


def run_program(program_name: str, summary: str, modules: Sequence[ModuleType], arguments: Sequence[str] | None) -> int:
    """Run the subcommand that `arguments` select from those that `modules` add, and return the exit status."""
    parser = argparse.ArgumentParser(prog=program_name, description=summary)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND", dest="command_name")
    for module in modules:
        module.add_commands(subparsers)
    options = parser.parse_args(arguments)

    configure_process(single_threaded=options.single_threaded)
    logging.basicConfig(format=f"{program_name}: %(message)s")
    logging.getLogger("hoi_perception").setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as on stderr, for file names in another encoding
    try:
        return int(options.command(options))
    except (InputError, NodeError, OSError) as error:
        error_message = format_error(error)
    except MemoryError:
        error_message = "out of memory"
    except ModuleNotFoundError as error:
        error_message = _describe_missing_module(error, options.command_name)
    except KeyboardInterrupt:
        return EXIT_STATUS_INTERRUPTED
    print(f"{program_name}: {error_message}", file=sys.stderr)
    return 1


def _describe_missing_module(error: ModuleNotFoundError, command_name: str) -> str:
    """Return installation instructions for an optional dependency. Raises `error` for any other module."""
    package, _, _ = str(error.name).partition(".")
    if package in ROS_MODULES:
        return f"{command_name} needs ROS 2, but {package} is missing; run `make setup` in the clone"
    if package == "ray":
        return "--ray needs Ray; run `pip install '.[ray]'` in the clone"
    if package in EXPORT_MODULES:
        return f"this format needs {package}; run `pip install '.[export]'` in the clone"
    if package in TRAINING_MODULES:
        return f"{command_name} needs {package}; run `make setup-train`, or `pip install '.[train]'` in the clone"
    raise error
