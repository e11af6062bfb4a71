"""Process configuration, signals and atomic file writes."""
