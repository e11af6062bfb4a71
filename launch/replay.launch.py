"""Plays a bag or a video into the perception nodes, which take their time from it. Stops at its end."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, IncludeLaunchDescription, Shutdown, TimerAction
from launch.substitutions import LaunchConfiguration
from launch_ros.substitutions import ExecutableInPackage

SHUTDOWN_DELAY_S = 1.0  # lets the nodes process the last frames


def generate_launch_description() -> LaunchDescription:
    play_command = [ExecutableInPackage("hoi", "hoi_perception"), "play", "--clock", "--wait"]
    play_command += [[f"--{name}=", LaunchConfiguration(name)] for name in ("namespace", "topic")]
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="A ROS 2 or ROS 1 bag, or a video"),
            DeclareLaunchArgument("topic", default_value="", description="Its image topic, if it has several cameras"),
            IncludeLaunchDescription(
                str(Path(__file__).with_name("perception.launch.py")), launch_arguments=[("use_sim_time", "true")]
            ),
            ExecuteProcess(
                cmd=[*play_command, "--", LaunchConfiguration("bag")],
                output="screen",
                on_exit=TimerAction(period=SHUTDOWN_DELAY_S, actions=[Shutdown(reason="the bag has ended")]),
            ),
        ]
    )
