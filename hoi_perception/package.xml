<?xml version="1.0"?>
<package format="3">
  <name>hoi_perception</name>
  <version>0.1.0</version>
  <description>Hands, joints, held objects and interactions from a wearable camera, on a small CPU</description>
  <maintainer email="maintainers@example.org">The hoi developers</maintainer>
  <license>Apache-2.0</license>
  <license>Weights: non-commercial use, see docs/model-card.md</license>

  <buildtool_depend>ament_cmake_core</buildtool_depend>

  <!-- The Python libraries come from pip: pyproject.toml requires newer versions than rosdep provides. -->
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>cv_bridge</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>hoi_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>message_filters</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <export>
    <!-- These distributions' Python is older than 3.14: CMakeLists.txt installs executables that run the clone's .venv. -->
    <build_type condition="$ROS_DISTRO == humble or $ROS_DISTRO == iron or $ROS_DISTRO == jazzy or $ROS_DISTRO == kilted">ament_cmake</build_type>
    <build_type condition="$ROS_DISTRO != humble and $ROS_DISTRO != iron and $ROS_DISTRO != jazzy and $ROS_DISTRO != kilted">ament_python</build_type>
  </export>
</package>
