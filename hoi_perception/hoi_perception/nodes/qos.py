"""Queue depths and QoS profiles of the topics."""

from rclpy.qos import DurabilityPolicy, QoSProfile

CAMERA_QUEUE_DEPTH = 3
PACKET_QUEUE_DEPTH = 60  # a dropped video packet makes the frames up to the next keyframe undecodable
RESULT_QUEUE_DEPTH = 5
IMAGE_QUEUE_DEPTH = 2
EVENT_QUEUE_DEPTH = 100
TF_QUEUE_DEPTH = 100
DIAGNOSTICS_QUEUE_DEPTH = 10
CLOCK_QUEUE_DEPTH = 10

LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
