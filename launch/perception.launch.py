"""The three perception nodes, or with composed:=true one node that runs all three stages.

The system's ROS 2 may run this file on a Python older than 3.14, so it imports nothing from the hoi packages.
"""

from launch import Condition, LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.conditions import IfCondition, UnlessCondition
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare


def create_node(executable: str, condition: Condition) -> Node:
    return Node(
        package="hoi_perception",
        executable=executable,
        namespace=LaunchConfiguration("namespace"),
        parameters=[LaunchConfiguration("params_file"), {"use_sim_time": LaunchConfiguration("use_sim_time")}],
        condition=condition,
        output="screen",
    )


def generate_launch_description() -> LaunchDescription:
    default_params_file = PathJoinSubstitution([FindPackageShare("hoi_perception"), "config", "perception.yaml"])
    composed = LaunchConfiguration("composed")
    return LaunchDescription(
        [
            DeclareLaunchArgument("namespace", default_value="/wearable", description="The camera's namespace"),
            DeclareLaunchArgument("composed", default_value="false", description="Run the stages in one process"),
            DeclareLaunchArgument("params_file", default_value=default_params_file, description="Parameter file"),
            DeclareLaunchArgument("use_sim_time", default_value="false", description="Take the time from /clock"),
            create_node("hand_localiser", UnlessCondition(composed)),
            create_node("pose_tracker", UnlessCondition(composed)),
            create_node("hoi_detector", UnlessCondition(composed)),
            create_node("hoi_composed", IfCondition(composed)),
        ]
    )
