"""Writes results as a ROS 2 bag in MCAP. The bag carries its message definitions, so it opens without hoi_msgs."""

import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from hoi_perception.conversions.result_messages import (
    InteractionEventEncoder,
    hand_states_to_msg,
    time_to_msg,
    wrists_to_msg,
)
from hoi_perception.conversions.ros_names import DEFAULT_CAMERA_FRAME_ID, DEFAULT_NAMESPACE
from hoi_perception.conversions.viewer_messages import camera_info_to_msg, hand_to_image_marker, hands_to_markers
from hoi_perception.core.array_types import Image
from hoi_perception.core.camera_model import Camera
from hoi_perception.hands import SIDES, FrameResult

DEFINITIONS_DIRECTORY = Path(__file__).with_name("msg")
MESSAGE_PACKAGES = (
    "builtin_interfaces",
    "std_msgs",
    "sensor_msgs",
    "geometry_msgs",
    "tf2_msgs",
    "visualization_msgs",
    "hoi_msgs",
)
BAG_VERSION = 8  # the last whose metadata Humble reads


@contextmanager
def open_bag_writer(path: Path) -> Iterator[Callable[[FrameResult, Image | None, Camera | None], None]]:
    """Create the directory `path`, and yield a function that appends a result, its overlay and calibration."""
    typestore = _load_typestore()
    type_names = (name for name in typestore.types if name.startswith(MESSAGE_PACKAGES))
    types = SimpleNamespace(**{PurePosixPath(name).name: partial(_create_message, name) for name in type_names})
    event_encoder = InteractionEventEncoder(types)
    connections: dict[str, Any] = {}

    def write_message(topic: str, stamp_ns: int, message: Any) -> None:
        if topic not in connections:
            resolved_topic = str(PurePosixPath(DEFAULT_NAMESPACE, topic))
            connections[topic] = writer.add_connection(resolved_topic, message.__msgtype__, typestore=typestore)
        writer.write(connections[topic], stamp_ns, typestore.serialize_cdr(message, message.__msgtype__))

    def write_result(result: FrameResult, overlay: Image | None, camera: Camera | None) -> None:
        stamp_ns = round(result.time_s * 1e9) if result.stamp_ns is None else result.stamp_ns
        # A transform needs a parent frame, which videos and images do not name.
        header = types.Header(stamp=time_to_msg(types, stamp_ns), frame_id=result.frame_id or DEFAULT_CAMERA_FRAME_ID)
        states = hand_states_to_msg(types, header, result)
        write_message("hand_states", stamp_ns, states)
        hands = {hand.side: hand for hand in result.hands}
        for side in SIDES:
            write_message(f"{side}/image_marker", stamp_ns, hand_to_image_marker(types, header, side, hands.get(side)))
        if camera:
            write_message("camera_info", stamp_ns, camera_info_to_msg(types, header, camera, result.size))
        markers = hands_to_markers(types, header, {state.side: state for state in states.hands})
        write_message("hand_markers", stamp_ns, markers)
        for event_message in event_encoder.encode_result(header, result):
            write_message("interaction_events", stamp_ns, event_message)
        if transforms := wrists_to_msg(types, header, result.hands, DEFAULT_NAMESPACE):
            write_message("/tf", stamp_ns, transforms)
        if overlay is not None:
            _, jpeg = cv2.imencode(".jpg", overlay)
            image_message = types.CompressedImage(header=header, format="jpeg", data=jpeg.ravel())
            write_message("overlay/compressed", stamp_ns, image_message)

    with Writer(path, version=BAG_VERSION, storage_plugin=StoragePlugin.MCAP) as writer:
        yield write_result


@cache
def _load_typestore() -> Any:
    typestore = get_typestore(Stores.ROS2_HUMBLE)
    definitions = {}
    for path in DEFINITIONS_DIRECTORY.glob("*.msg"):
        definitions.update(get_types_from_msg(path.read_text("utf-8"), f"hoi_msgs/msg/{path.stem}"))
    typestore.register(definitions)
    return typestore


def _create_message(type_name: str, **values: Any) -> Any:
    """Construct a message as its ROS class would, with default values for the omitted fields."""
    if type_name.endswith("Quaternion"):
        values.setdefault("w", 1.0)
    _, field_definitions = _load_typestore().fielddefs[type_name]
    fields = {}
    for name, (node_type, details) in field_definitions:
        value = values[name] if name in values else _create_default_value(node_type, details)
        fields[name] = np.asarray(value) if isinstance(value, array.array) else value
    return _load_typestore().types[type_name](**fields)


def _create_default_value(node_type: Any, details: Any) -> Any:
    if node_type == Nodetype.NAME:
        return _create_message(details)
    if node_type == Nodetype.BASE:
        base_type, _ = details
        return "" if base_type == "string" else 0
    (item_node_type, item_details), length = details
    return (
        np.zeros(length if node_type == Nodetype.ARRAY else 0, item_details[0])
        if item_node_type == Nodetype.BASE
        else []
    )
