"""Starts the nodes as subprocesses, without `ros2 launch`."""

import subprocess
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

from hoi_perception.errors import InputError, NodeError
from hoi_perception.nodes.parameter_files import validate_parameter_file
from hoi_perception.system.process import set_parent_death_signal
from hoi_perception.system.signals import capture_stop_signals

STOP_TIMEOUT_S = 5.0
POLL_PERIOD_S = 0.2

type Processes = dict[str, subprocess.Popen[bytes]]


def check_ros_installed() -> None:
    """Fail once in the parent, rather than once in each subprocess."""
    for module in ("rclpy", "hoi_msgs"):
        if not find_spec(module):
            raise ModuleNotFoundError(name=module)


@contextmanager
def launch_nodes(nodes: dict[str, str], namespace: str, ros_arguments: Sequence[str] = ()) -> Iterator[Processes]:
    """`nodes` maps each node's name to the module that runs it."""
    processes: Processes = {}
    try:
        for name, module in nodes.items():
            command = [sys.executable, "-P", "-m", module, name, "--ros-args", "-r", f"__ns:={namespace}"]
            processes[name] = subprocess.Popen([*command, *ros_arguments], preexec_fn=set_parent_death_signal)
        yield processes
    finally:
        for process in processes.values():
            process.terminate()
        for process in processes.values():
            try:
                process.wait(STOP_TIMEOUT_S)
            except subprocess.TimeoutExpired:
                process.kill()


def check_processes_running(processes: Processes) -> None:
    for name, process in processes.items():
        if process.poll() is not None:
            raise NodeError(f"node {name} exited with status {process.returncode}")


def get_parameter_arguments(
    node_names: Iterable[str], namespace: str, params_file: Path | None, parameter_names: Collection[str]
) -> list[str]:
    """Return the ROS arguments that load `params_file`, which is checked for typos of `parameter_names`."""
    if not params_file:
        return []
    if not params_file.is_file():
        raise InputError(f"{params_file}: no such parameter file")
    qualified_names = [str(PurePosixPath("/", namespace, name)) for name in node_names]
    validate_parameter_file(params_file, qualified_names, parameter_names)
    return ["--params-file", str(params_file)]


def run_nodes(
    nodes: dict[str, str],
    namespace: str,
    params_file: Path | None,
    parameter_names: Collection[str] = (),
    ros_arguments: Sequence[str] = (),
) -> None:
    """Run until SIGINT or SIGTERM, or until one node exits. `ros_arguments` override `params_file`."""
    check_ros_installed()
    ros_arguments = [*get_parameter_arguments(nodes, namespace, params_file, parameter_names), *ros_arguments]
    with capture_stop_signals() as stop_event, launch_nodes(nodes, namespace, ros_arguments) as processes:
        while not stop_event.wait(POLL_PERIOD_S):
            check_processes_running(processes)
