"""Batches and losses for each network."""
