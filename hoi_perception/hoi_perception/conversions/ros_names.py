"""ROS names that the nodes and the bag writer share. Importable without ROS and NumPy."""

WRIST_FRAME_TEMPLATE = "{namespace}/{side}_wrist"

DEFAULT_NAMESPACE = "/wearable"
DEFAULT_CAMERA_FRAME_ID = "wearable_optical_frame"
