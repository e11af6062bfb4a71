"""Hands, joints, held objects and interactions from a wearable camera."""
