"""Declares the rig's settings as node parameters."""

from typing import NamedTuple

from rclpy.node import Node

from hoi_capture.settings import LabelSettings, RigSettings
from hoi_perception.nodes.parameters import check_parameter_names, declare_settings
from hoi_perception.nodes.transport_settings import TransportSettings


class RigParameters(NamedTuple):
    rig: RigSettings
    labels: LabelSettings
    transport: TransportSettings


def declare_rig_parameters(node: Node) -> RigParameters:
    """Both nodes read one parameter file, so each declares every setting before it checks for misspelled names."""
    parameters = RigParameters(
        rig=declare_settings(node, RigSettings),
        labels=declare_settings(node, LabelSettings),
        transport=declare_settings(node, TransportSettings),
    )
    check_parameter_names(node)
    return parameters
