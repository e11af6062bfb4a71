import threading
from collections import defaultdict
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from hoi_perception.core.camera_model import create_pinhole_camera
from hoi_perception.hands import Frame
from hoi_perception.io.sources.frame_source import FrameSource
from hoi_perception.nodes.player import Player

pytestmark = pytest.mark.ros


def test_player_rectified_right_camera_publishes_its_frame_on_tf():
    pose_in_frame = np.eye(4)
    pose_in_frame[0, 3] = 0.06
    camera = replace(create_pinhole_camera(50, 36, 64), pose_in_frame=pose_in_frame)
    frame = Frame(index=0, time_s=0, image=np.zeros((36, 64, 3), np.uint8), camera=camera, frame_id="stereo")
    publishers = defaultdict(Mock)
    node = Mock(create_publisher=lambda message_type, topic, depth: publishers[topic])
    Player(node, threading.Event()).play_source(FrameSource(frames=iter([frame]), fps=30, frame_count=1))
    (image,) = publishers["image_raw"].publish.call_args.args
    (transform,) = publishers["/tf"].publish.call_args.args[0].transforms
    assert (transform.header.frame_id, transform.child_frame_id) == ("stereo", image.header.frame_id)
    assert transform.transform.translation.x == 0.06


def test_player_failed_publish_continues_with_next_frame():
    frames = [Frame(index=index, time_s=index / 30, image=np.zeros((36, 64, 3), np.uint8)) for index in range(2)]
    publishers = defaultdict(Mock)
    publishers["image_raw"].publish.side_effect = [RuntimeError("cannot publish data"), None]
    node = Mock(create_publisher=lambda message_type, topic, depth: publishers[topic])
    Player(node, threading.Event()).play_source(FrameSource(frames=iter(frames), fps=30, frame_count=2))
    assert publishers["image_raw"].publish.call_count == 2
