# One for every image.

std_msgs/Header header   # the image's
HandPose[] hands         # the wearer's visible hands, at most one per side
OtherHand[] other_hands  # other people's hands
uint16 rotation          # degrees clockwise that make the image upright; coordinates stay in the input image
