"""The perception stages. Nothing here imports ROS or torch, or reads a file other than the weights."""

from hoi_perception.pipeline.pipeline import Pipeline
from hoi_perception.settings import Settings

__all__ = ["Pipeline", "Settings"]
