"""One sample, recorded through the real nodes and hoi-capture shoot."""

import subprocess
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from hoi_perception.io.labels import read_labels
from support.cli import run_cli
from support.rig_harness import CAPTURE_EXECUTABLE, RigHarness
from support.rig_scene import POSES, compute_mask_iou, get_ground_truth_joints, render_views
from support.waiting import wait_until

pytestmark = [pytest.mark.ros, pytest.mark.slow]


def press_key(client):
    """Trigger one capture and return the logger's response."""
    assert "then press a key" in client.stdout.readline()
    print(end=" ", file=client.stdin, flush=True)
    return client.stdout.readline()


@pytest.fixture(scope="module")
def session(ros, tmp_path_factory):
    directory = tmp_path_factory.mktemp("rig")
    result = SimpleNamespace(capture_directory=directory / "captures", renderings=render_views(with_object=True))
    bare_renderings = render_views(with_object=False)
    with ExitStack() as stack:
        rig = RigHarness(stack, directory)
        # On a loaded host, the logger's start-up can exceed the client's own timeout.
        wait_until(lambda: rig.node.count_services("/rig/shoot_bare"), "the logger's services", 120, 0.1)
        command = [CAPTURE_EXECUTABLE, "shoot", "--samples", "1"]
        client = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
        stack.callback(client.kill)
        result.response_without_images = press_key(client)
        rig.publish_and_wait(result.renderings)
        wait_until(lambda: press_key(client) == "shot 3 views with the object\n", "the first capture", 60, 0.3)
        rig.publish_and_wait(bare_renderings)
        wait_until(lambda: press_key(client).startswith("accepted"), "the bare capture", 60, 0.3)
        result.client_exit_status = client.wait(30)
        wait_until(lambda: rig.messages["samples"], "the sample message")
        (result.sample,) = rig.messages["samples"]
        result.node_error_output = rig.stop_nodes()
        result.node_exit_status = rig.process.returncode
    return result


def test_logger_no_images_rejects_capture(session):
    assert "rejected: no recent set of images" in session.response_without_images


def test_shoot_sample_count_reached_exits_successfully(session):
    assert session.client_exit_status == 0


def test_live_interrupted_exits_cleanly(session):
    assert "Traceback" not in session.node_error_output
    assert session.node_exit_status == 0


def test_logger_accepted_sample_publishes_accurate_joints(session):
    joints_m = np.array([(point.x, point.y, point.z) for point in session.sample.joints])
    assert np.nanmean(np.linalg.norm(joints_m - get_ground_truth_joints(), axis=1)) < 0.01


@pytest.mark.parametrize("camera_name", POSES)
def test_logger_accepted_sample_stores_accurate_masks(session, camera_name):
    (frame,) = read_labels(session.capture_directory)[Path(session.sample.path, f"{camera_name}_with_object.png")]
    (hand,) = frame.hands
    assert compute_mask_iou(hand.hand_mask, session.renderings[camera_name].hand_mask) > 0.9
    assert compute_mask_iou(hand.object_mask, session.renderings[camera_name].object_mask) > 0.9


def test_logger_accepted_sample_trains_usable_weights(session, tmp_path):
    weights_directory = tmp_path / "weights"
    training = run_cli("train", session.capture_directory, "--from", "--steps", 2, "--out", weights_directory)
    assert training.returncode == 0, training.stderr
    image_path = Path(session.sample.path, "cam0_bare.png")
    inference = run_cli("run", image_path, "--weights", weights_directory, "--out", tmp_path / "results")
    assert inference.returncode == 0, inference.stderr
