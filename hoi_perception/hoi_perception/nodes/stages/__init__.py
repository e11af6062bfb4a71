"""Node stages: each wraps a pipeline stage and publishes its results. The composed node chains all three."""
