# The pose network's input region, which the grasp network reuses. Internal to the stages: its pixels are those of the
# image after the region and rotation settings are applied.

float64 centre_x   # px
float64 centre_y   # px
float64 hand_size  # px
bool mirrored      # true for a left hand
