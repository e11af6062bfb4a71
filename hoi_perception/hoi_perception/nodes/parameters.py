"""Settings as node parameters."""

import sys
from dataclasses import Field, fields
from pathlib import PurePosixPath
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from hoi_perception.errors import InputError
from hoi_perception.nodes.environment import COMPOSED_NODE, SEPARATE_NODES
from hoi_perception.nodes.parameter_files import (
    find_unknown_parameters,
    get_parameter_files,
    matches_node,
    read_parameter_sections,
)
from hoi_perception.settings import ValidatedSettings


def declare_settings[SettingsType: ValidatedSettings](node: Node, settings_type: type[SettingsType]) -> SettingsType:
    """Declare a read-only parameter for each field that has none, and return the settings with their values."""
    return settings_type(**{setting.name: _declare_setting(node, setting) for setting in fields(settings_type)})


def _declare_setting(node: Node, setting: Field[Any]) -> object:
    limits = setting.metadata.get("range")
    descriptor = ParameterDescriptor(
        description=setting.metadata["description"],
        additional_constraints="from {} to {}".format(*limits) if limits else "",
        read_only=True,
        dynamic_typing=True,  # accepts `window_s: 1` for 1.0 and `rotation: 180` for "180"
    )
    default = list(setting.default) if isinstance(setting.default, tuple) else setting.default
    if not node.has_parameter(setting.name):
        node.declare_parameter(setting.name, default, descriptor)
    value = node.get_parameter(setting.name).value
    expected_type: type[Any] = type(default)
    if type(value) is int and (expected_type is float or "choices" in setting.metadata):
        value = expected_type(value)
    if type(value) is not expected_type:
        raise InputError(f"{setting.name} must be of type {expected_type.__name__}, got {value!r}")
    return tuple(map(str, value)) if isinstance(value, list) else value


def check_parameter_names(node: Node) -> None:
    """Call after all declarations. Raise InputError for a misspelled parameter, and log what else has no effect."""
    # rclpy has no public accessor for overrides that were not declared.
    unknown_names = find_unknown_parameters(node._parameter_overrides, node.get_parameters_by_prefix(""))
    if unknown_names:
        node.get_logger().warning(f"ignored unknown parameters: {', '.join(unknown_names)}")
    # A section for this node in another namespace, or for a stage that this node runs under another name.
    own_names = (COMPOSED_NODE, *SEPARATE_NODES) if node.get_name() == COMPOSED_NODE else (node.get_name(),)
    node_name = node.get_fully_qualified_name()
    for path in get_parameter_files(sys.argv):
        for pattern in read_parameter_sections(path):
            if PurePosixPath(pattern).name in own_names and not matches_node(pattern, node_name):
                node.get_logger().warning(f"{path}: ignored section {pattern}, because this node is {node_name}")
