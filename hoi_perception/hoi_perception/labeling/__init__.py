"""Drafts labels for new footage, and exchanges them with CVAT for correction."""
