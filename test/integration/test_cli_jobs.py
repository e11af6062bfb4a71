"""Several inputs on local processes and on Ray, with workers that die."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from hoi_perception.jobs.executors import run_in_processes
from hoi_perception.jobs.job_result import JobResult
from support.cli import HOI_EXECUTABLE, run_cli, run_job_or_exit
from support.waiting import wait_until

pytestmark = pytest.mark.slow

INPUT_NAMES = ("a/clip.mp4", "b/clip.mp4", "b/clip.mov", "c.mp4")


@pytest.fixture(scope="module")
def archive_directory(sample_video, tmp_path_factory):
    directory = tmp_path_factory.mktemp("archive")
    for name in INPUT_NAMES:
        (directory / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(sample_video, directory / name)
    assert run_cli("run", *INPUT_NAMES, "--masks", "--jobs", 1, "--out", "single", cwd=directory).returncode == 0
    return directory


@pytest.fixture
def ray_cluster(request):
    """Ray's head queries the cloud metadata service as it starts. A proxy that refuses keeps that on this host."""
    with (
        socket.socket() as refusing_socket,
        socket.socket() as port_socket,
        tempfile.TemporaryDirectory(prefix="ray") as directory,
    ):
        for bound_socket in (refusing_socket, port_socket):
            bound_socket.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{refusing_socket.getsockname()[1]}"
        port = port_socket.getsockname()[1]
        port_socket.close()
        env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        env |= {"http_proxy": proxy, "https_proxy": proxy, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # loopback only
        env |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        options = ["--node-ip-address=127.0.0.1", f"--port={port}", "--num-cpus=2", f"--temp-dir={directory}"]
        options += ["--include-dashboard=false", "--disable-usage-stats", "--object-store-memory=80000000"]
        options += [f"--num-gpus={getattr(request, 'param', 0)}"]  # Ray does not verify the count
        log_path = Path(directory, "log")
        with log_path.open("w") as log_file:
            command = [Path(sys.executable).with_name("ray"), "start", "--head", "--block", *options]
            head = psutil.Popen(command, env=env | {"PYTHONUNBUFFERED": "1"}, stdout=log_file, stderr=log_file)
        try:
            wait_until(lambda: "Ray runtime started" in log_path.read_text() or head.poll() is not None, "Ray", 120)
            assert head.poll() is None, log_path.read_text()
            yield f"127.0.0.1:{port}", env
        finally:
            for process in [*head.children(recursive=True), head] if head.poll() is None else []:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            head.wait()


def read_outputs(directory):
    return {path.name: path.read_bytes() for path in directory.glob("[!.]*")}


def assert_run_survives_killed_worker(archive_directory, output_directory, *options, env=None):
    command = [HOI_EXECUTABLE, "run", *INPUT_NAMES, "missing.mp4", "--masks", "--out", output_directory, *options]
    with subprocess.Popen(
        command, cwd=archive_directory, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        staged_paths = []

        def find_staged_paths():
            staged_paths.extend(output_directory.glob(".partial-*/.lock"))
            return staged_paths

        wait_until(find_staged_paths, "a worker", 120)
        _, worker_pid, _ = staged_paths[0].parent.name.split("-")
        psutil.Process(int(worker_pid)).kill()
        stdout, stderr = process.communicate(timeout=300)
    assert process.returncode == 1
    assert "hoi: missing.mp4: no such file or directory" in stderr
    assert stdout.count("150 frame(s)") + stdout.count("finished before") == len(INPUT_NAMES), stderr
    assert read_outputs(output_directory) == read_outputs(archive_directory / "single")
    assert len(read_outputs(output_directory)) == 2 * len(INPUT_NAMES)
    assert list(output_directory.glob(".partial-*")) == []


def run_gpu_job_on_ray(address, env):
    script = (
        "import os, sys; from hoi_perception.jobs.executors import run_on_ray; "
        "print(list(run_on_ray(os.getenv, ['CUDA_VISIBLE_DEVICES'], sys.argv[1], on_gpu=True)))"
    )
    return subprocess.run([sys.executable, "-c", script, address], env=env, capture_output=True, text=True, timeout=120)


def test_run_local_worker_killed_matches_single_process(archive_directory, tmp_path):
    assert_run_survives_killed_worker(archive_directory, tmp_path, "--jobs", "2")


def test_run_ray_worker_killed_matches_single_process(archive_directory, tmp_path, ray_cluster):
    address, env = ray_cluster
    assert_run_survives_killed_worker(archive_directory, tmp_path, "--ray", address, env=env)


@pytest.mark.parametrize("ray_cluster", [1], indirect=True)
def test_run_on_ray_cuda_job_is_assigned_gpu(ray_cluster):
    process = run_gpu_job_on_ray(*ray_cluster)
    assert process.returncode == 0, process.stderr
    assert "['0']" in process.stdout


def test_run_on_ray_cuda_job_without_gpu_raises(ray_cluster):
    process = run_gpu_job_on_ray(*ray_cluster)
    assert process.returncode == 1
    assert "DeviceError: the device cuda needs a GPU" in process.stderr


def test_run_in_processes_fatal_input_is_reported_and_others_finish():
    *successes, failure = sorted(run_in_processes(run_job_or_exit, ["a", "fatal", "b", "c"], 2))
    assert successes == [JobResult("a"), JobResult("b"), JobResult("c")]
    assert failure.failed
    assert failure.text.startswith("fatal: its worker died 3 times")
