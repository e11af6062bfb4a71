"""The marker cube and the estimation of camera poses relative to it."""
