<?xml version="1.0"?>
<package format="3">
  <name>ffmpeg_image_transport_msgs</name>
  <version>0.1.0</version>
  <description>The message type of ffmpeg_image_transport, for ROS 2 builds that lack it</description>
  <maintainer email="maintainers@example.org">The hoi developers</maintainer>
  <license>Apache-2.0</license>
  <depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
