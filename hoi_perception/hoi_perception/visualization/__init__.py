"""Overlays and the HTML report."""
