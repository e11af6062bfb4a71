"""Geometry, timing and array helpers that depend on no other part of the package except errors."""
