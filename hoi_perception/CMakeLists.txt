# Used by colcon on Humble to Kilted; see package.xml. Later distributions build with setup.py.
cmake_minimum_required(VERSION 3.16)
project(hoi_perception NONE)

find_package(ament_cmake_core REQUIRED)
include(../scripts/forwarding.cmake)

install_forwarder(hoi hoi)
install_node_forwarders(hand_localiser pose_tracker hoi_detector hoi_composed)
install(FILES launch/perception.launch.py launch/replay.launch.py DESTINATION share/${PROJECT_NAME}/launch)
install(DIRECTORY "${REPOSITORY}/config" DESTINATION share/${PROJECT_NAME})
ament_package()
