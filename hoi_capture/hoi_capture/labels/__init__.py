"""Computes, stores and visualizes the labels of captured samples."""
