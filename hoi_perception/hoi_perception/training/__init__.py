"""Trains and exports the networks. Only this package and `labeling` import torch."""
