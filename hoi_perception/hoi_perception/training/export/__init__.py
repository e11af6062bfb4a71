"""Converts trained networks to the ONNX graphs that the pipeline runs."""
