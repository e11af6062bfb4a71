"""Takes one image from each of the rig's cameras, and reports what it shows."""

import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from rclpy.node import Node

from hoi_capture.cube.marker_set import read_marker_set
from hoi_capture.cube.tracker import CalibratedImage, CubePose, CubeTracker
from hoi_capture.errors import ViewRejectedError
from hoi_capture.labels import chroma_key
from hoi_capture.labels.joint_detector import JointDetector
from hoi_capture.nodes.parameters import declare_rig_parameters
from hoi_capture.nodes.rig_camera import RigCamera, create_rig_cameras
from hoi_capture.settings import CUBE_POSE_NODE
from hoi_perception.core.array_types import Image
from hoi_perception.errors import InputError
from hoi_perception.nodes.image_bridge import ImageMessage, decode_image
from hoi_perception.nodes.session import spinning
from hoi_perception.visualization import overlay

SETTLE_TIME_S = 1.0  # after the first images: for the exposure to adapt, and for camera_info to arrive
POLL_PERIOD_S = 0.1
TILE_HEIGHT_PX = 360
LINE_HEIGHT_PX = 20
AXIS_LENGTH_M = 0.05
PROBLEM_COLOR = (120, 120, 255)


@dataclass
class CameraReport:
    name: str
    image: Image | None = None  # with the findings drawn on it
    findings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        details = "; ".join([*self.problems, *self.findings])
        return f"{self.name}: {'NOT READY' if self.problems else 'ready'}: {details}"


def check_rig(namespace: str, timeout_s: float, stop_event: threading.Event) -> list[CameraReport]:
    # The name selects the same section of a parameter file as in `hoi-capture live`.
    node = Node(CUBE_POSE_NODE, namespace=namespace, start_parameter_services=False)
    parameters = declare_rig_parameters(node)
    tracker = CubeTracker(read_marker_set(Path(parameters.rig.cube).expanduser()))
    detector = JointDetector(parameters.labels.weights)
    messages: dict[str, ImageMessage] = {}
    cameras = create_rig_cameras(node, parameters, messages.__setitem__)
    deadline_s = time.monotonic() + timeout_s
    with spinning(node):
        while len(messages) < len(cameras) and time.monotonic() < deadline_s and not stop_event.is_set():
            stop_event.wait(POLL_PERIOD_S)
        stop_event.wait(SETTLE_TIME_S)
    reports = {name: CameraReport(name) for name in cameras}
    images = {
        name: image
        for name, camera in cameras.items()
        if (image := _decode_message(camera, messages.get(name), reports[name]))
    }
    poses = tracker.process_images(images, 0.0)
    for name, report in reports.items():
        _check_scene(report, detector)
        if name in poses:
            _check_cube(report, poses[name], images[name])
    node.destroy_node()
    return list(reports.values())


def render_reports(reports: list[CameraReport]) -> Image:
    """Return the cameras' images side by side, each with its name and problems."""
    tiles = []
    for report in reports:
        image = np.zeros((3, 4, 3), np.uint8) if report.image is None else report.image
        height, width = image.shape[:2]
        tile = cv2.resize(image, (round(TILE_HEIGHT_PX * width / height), TILE_HEIGHT_PX), interpolation=cv2.INTER_AREA)
        color = PROBLEM_COLOR if report.problems else overlay.WHITE
        for line_number, line in enumerate([report.name, *(report.problems or ["ready"])], 1):
            overlay.draw_text(tile, line, (0, line_number * LINE_HEIGHT_PX), color, 1)
        tiles.append(tile)
    return np.hstack(tiles)


def _decode_message(camera: RigCamera, message: ImageMessage | None, report: CameraReport) -> CalibratedImage | None:
    """Store the image in `report`, also if it has no calibration."""
    if message is None:
        report.problems.append(f"no image: {camera.subscription.no_data_reason}")
        return None
    try:
        report.image = decode_image(message).copy()
        report.findings.append(f"{report.image.shape[1]}x{report.image.shape[0]} px")
        return camera.decode_image(message)
    except InputError as error:
        report.problems.append(str(error))
        return None


def _check_scene(report: CameraReport, detector: JointDetector) -> None:
    if report.image is None:
        return
    try:
        screen_fraction = chroma_key.segment_screen(chroma_key.convert_to_hsv(report.image)).mean()
        report.findings.append(f"the screen covers {screen_fraction:.0%}")
    except ViewRejectedError as error:
        report.problems.append(str(error))
    if box := detector.detect_hand_box(report.image):
        overlay.draw_box(report.image, box, overlay.WHITE, 2)
        report.findings.append("a hand is detected")
    else:
        report.problems.append("no hand is detected")


def _check_cube(report: CameraReport, pose: CubePose, image: CalibratedImage) -> None:
    if pose.cube_in_camera is None or report.image is None:
        report.problems.append(pose.failure_reason)
        return
    origin_m = pose.cube_in_camera[:3, 3]
    report.findings.append(f"{len(pose.marker_ids)} marker(s) of the cube at {np.linalg.norm(origin_m):.2f} m")
    points_m = np.vstack([origin_m, origin_m + AXIS_LENGTH_M * pose.cube_in_camera[:3, :3].T])
    origin_px, *axis_ends_px = image.camera.project_points(points_m).astype(int).tolist()
    for end_px, color in zip(axis_ends_px, ((0, 0, 255), (0, 255, 0), (255, 0, 0)), strict=True):
        cv2.line(report.image, origin_px, end_px, color, 2, cv2.LINE_AA)
