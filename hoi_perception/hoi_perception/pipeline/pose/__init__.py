"""2D joints, 3D joints and the metric wrist pose."""
