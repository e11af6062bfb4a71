"""The rig's two nodes. Start the camera drivers beside them, and `hoi-capture shoot` in a terminal.

The system's ROS 2 may run this file on a Python older than 3.14, so it imports nothing from the hoi packages.
"""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare


def generate_launch_description() -> LaunchDescription:
    default_params_file = PathJoinSubstitution([FindPackageShare("hoi_capture"), "config", "capture.yaml"])
    return LaunchDescription(
        [
            DeclareLaunchArgument("namespace", default_value="/rig", description="The rig's namespace"),
            DeclareLaunchArgument("params_file", default_value=default_params_file, description="Parameter file"),
            *(
                Node(
                    package="hoi_capture",
                    executable=executable,
                    namespace=LaunchConfiguration("namespace"),
                    parameters=[LaunchConfiguration("params_file")],
                    output="screen",
                )
                for executable in ("cube_pose", "ground_truth_logger")
            ),
        ]
    )
