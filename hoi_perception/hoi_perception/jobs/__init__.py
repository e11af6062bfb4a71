"""Runs inputs through the pipeline into output files."""
