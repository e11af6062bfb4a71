"""The capture rig: cameras around an ArUco cube that record labeled grasps."""
