# Used by colcon on Humble to Kilted; see package.xml. Later distributions build with setup.py.
cmake_minimum_required(VERSION 3.16)
project(hoi_capture NONE)

find_package(ament_cmake_core REQUIRED)
include(../scripts/forwarding.cmake)

install_forwarder(hoi-capture hoi-capture)
install_node_forwarders(cube_pose ground_truth_logger)
install(FILES launch/capture.launch.py DESTINATION share/${PROJECT_NAME}/launch)
install(FILES config/capture.yaml DESTINATION share/${PROJECT_NAME}/config)
ament_package()
