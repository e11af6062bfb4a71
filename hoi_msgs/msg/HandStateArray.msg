# One for every image.

std_msgs/Header header   # the image's
HandState[] hands        # the wearer's visible hands, at most one per side; empty while the camera is frozen
string camera            # "ok", "covered" or "frozen", as in CameraStatus
OtherHand[] other_hands  # other people's hands
uint16 rotation          # degrees clockwise that make the image upright; coordinates stay in the input image
