"""Writes real, tiny bags."""

import sqlite3
from contextlib import closing
from typing import Any, NamedTuple

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

EPOCH_NS = 1_700_000_000_123_456_789
FRAME_NS = 33_333_333
LATENCY_NS = 10**9
BAG_FORMATS = ("ros1", "sqlite3", "untyped", "mcap", "zstd", "zstd_messages")
VIDEO_DEFINITIONS = {
    "foxglove_msgs/msg/CompressedVideo": "builtin_interfaces/Time timestamp\nstring frame_id\n"
    "uint8[] data\nstring format",
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": "std_msgs/Header header\nint32 width\nint32 height\n"
    "string encoding\nuint64 pts\nuint8 flags\nbool is_bigendian\nuint8[] data",
}


class BagEntry(NamedTuple):
    topic: str
    recorded_ns: int
    message: Any


class BagBuilder:
    """Each message's `index` sets its recording time, and its stamp unless `stamp_ns` is given."""

    def __init__(self, bag_format="mcap"):
        self.bag_format = bag_format
        self.entries = []
        self.typestore = get_typestore(Stores.ROS1_NOETIC if bag_format == "ros1" else Stores.ROS2_HUMBLE)

    def make_message(self, type_name, **fields):
        type_name = type_name.replace("/", "/msg/")
        if type_name not in self.typestore.types:
            self.typestore.register(get_types_from_msg(VIDEO_DEFINITIONS[type_name], type_name))
        return self.typestore.types[type_name](**fields)

    def add_message(self, topic, type_name, index, stamp_ns=None, **fields):
        sec, nanosec = divmod(EPOCH_NS + index * FRAME_NS if stamp_ns is None else stamp_ns, 10**9)
        stamp = self.make_message("builtin_interfaces/Time", sec=sec, nanosec=nanosec)
        if type_name.startswith("foxglove_msgs"):
            fields |= {"timestamp": stamp, "frame_id": "eye"}
        else:
            sequence = {"seq": 0} if self.bag_format == "ros1" else {}
            fields["header"] = self.make_message("std_msgs/Header", stamp=stamp, frame_id="eye", **sequence)
        recorded_ns = EPOCH_NS + LATENCY_NS + index * FRAME_NS
        self.entries.append(BagEntry(topic, recorded_ns, self.make_message(type_name, **fields)))

    def add_image(self, index, image, topic="/cam/image_raw", stamp_ns=None, encoding="bgr8"):
        if topic.endswith("/compressed"):
            data = cv2.imencode(".jpg", image)[1].ravel()
            self.add_message(topic, "sensor_msgs/CompressedImage", index, stamp_ns, format="jpg", data=data)
        else:
            layout = {"height": len(image), "width": image.shape[1], "step": image[0].nbytes, "is_bigendian": 0}
            data = image.ravel().view(np.uint8)
            self.add_message(topic, "sensor_msgs/Image", index, stamp_ns, encoding=encoding, data=data, **layout)

    def add_video_packet(self, index, packet, type_name, topic="/cam/video"):
        fields = {"format": "h264"}
        if type_name.endswith("FFMPEGPacket"):
            fields = {"width": 0, "height": 0, "encoding": "libx264", "pts": index, "flags": 0, "is_bigendian": False}
        self.add_message(topic, type_name, index, data=np.frombuffer(bytes(packet), np.uint8), **fields)

    def add_camera_info(self, index, camera, topic="/cam/camera_info", rotation=None, projection=None):
        arrays = {
            "d": camera.distortion,
            "k": camera.matrix,
            "r": np.eye(3) if rotation is None else rotation,
            "p": np.zeros(12) if projection is None else projection,
        }
        fields = {name.upper() if self.bag_format == "ros1" else name: array.ravel() for name, array in arrays.items()}
        fields["roi"] = self.make_message(
            "sensor_msgs/RegionOfInterest", x_offset=0, y_offset=0, height=0, width=0, do_rectify=False
        )
        fields |= {"height": camera.size[0], "width": camera.size[1], "binning_x": 0, "binning_y": 0}
        self.add_message(topic, "sensor_msgs/CameraInfo", index, distortion_model="plumb_bob", **fields)

    def _create_writer(self, path):
        if self.bag_format == "ros1":
            return rosbag1.Writer(path)
        storage = rosbag2.StoragePlugin.MCAP if self.bag_format == "mcap" else rosbag2.StoragePlugin.SQLITE3
        writer = rosbag2.Writer(path, version=8, storage_plugin=storage)
        if self.bag_format.startswith("zstd"):
            mode = rosbag2.CompressionMode.FILE if self.bag_format == "zstd" else rosbag2.CompressionMode.MESSAGE
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
        return writer

    def write_bag(self, directory, name="take"):
        """Return the path of the ROS 1 file or the ROS 2 directory."""
        is_ros1 = self.bag_format == "ros1"
        path = directory / (f"{name}.bag" if is_ros1 else name)
        serialize = self.typestore.serialize_ros1 if is_ros1 else self.typestore.serialize_cdr
        connections = {}
        with self._create_writer(path) as writer:
            for topic, recorded_ns, message in self.entries:
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=self.typestore)
                writer.write(connections[topic], recorded_ns, serialize(message, message.__msgtype__))
        if self.bag_format == "untyped":  # as Humble records
            with closing(sqlite3.connect(path / f"{name}.db3", autocommit=True)) as database:
                database.execute("DELETE FROM message_definitions")
        return path
