"""Reads footage, calibrations and labels, and writes results."""

from hoi_perception.io.sources.source import open_footage

__all__ = ["open_footage"]
