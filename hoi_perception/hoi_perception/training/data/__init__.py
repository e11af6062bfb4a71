"""Training frames in device memory, and what is computed from them before sampling."""
