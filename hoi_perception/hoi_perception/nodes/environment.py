"""Node names and middleware settings for the processes that start nodes. Importable without ROS."""

import os
import sys
from pathlib import Path

SEPARATE_NODES = ("hand_localiser", "pose_tracker", "hoi_detector")
COMPOSED_NODE = "hoi_composed"
PROFILE_VARIABLE = "FASTDDS_DEFAULT_PROFILES_FILE"
FAST_DDS_2_PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
TRANSPORT_VARIABLES = (PROFILE_VARIABLE, FAST_DDS_2_PROFILE_VARIABLE, "FASTDDS_BUILTIN_TRANSPORTS")


def get_perception_nodes(*, composed: bool) -> dict[str, str]:
    """Return the name of each node to start, with the module that runs it."""
    return dict.fromkeys((COMPOSED_NODE,) if composed else SEPARATE_NODES, "hoi_perception.nodes.main")


def restrict_discovery_to_localhost() -> None:
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"


def use_large_frame_profile() -> None:
    """Select large_frames.xml, unless the user has configured the transports."""
    # Under ROS_LOCALHOST_ONLY, the profile's UDP transport would reopen the network.
    if any(map(os.environ.get, TRANSPORT_VARIABLES)) or os.environ.get("ROS_LOCALHOST_ONLY") == "1":
        return
    # The Jazzy wheels have Fast DDS 2. Version 3 renamed the variable, and reports errors when both are set.
    has_fast_dds_2 = Path(sys.prefix, "lib/libfastrtps.so").exists()
    variable = FAST_DDS_2_PROFILE_VARIABLE if has_fast_dds_2 else PROFILE_VARIABLE
    os.environ[variable] = str(Path(__file__).with_name("large_frames.xml"))
