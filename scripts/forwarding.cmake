# For ROS 2 distributions whose Python is older than 3.14. In place of its Python modules, a package installs executables
# that run them in the clone's virtual environment, so `ros2 run`, `ros2 launch` and users' launch files work unchanged.

get_filename_component(REPOSITORY "${CMAKE_CURRENT_LIST_DIR}/.." REALPATH)

# The executable NAME runs .venv/bin/VENV_COMMAND with its own arguments.
function(install_forwarder NAME VENV_COMMAND)
  string(REPLACE "'" "'\\''" QUOTED_REPOSITORY "${REPOSITORY}")
  configure_file("${REPOSITORY}/scripts/forwarder.sh.in" "forwarders/${NAME}" @ONLY)
  install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/forwarders/${NAME}" DESTINATION "lib/${PROJECT_NAME}")
endfunction()

function(install_node_forwarders)
  foreach(node IN LISTS ARGN)
    install_forwarder(${node} "python -P -m ${PROJECT_NAME}.nodes.main ${node}")
  endforeach()
endfunction()
