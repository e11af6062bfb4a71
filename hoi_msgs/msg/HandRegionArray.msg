# One for every image.

std_msgs/Header header  # the image's
bool searched           # false if the localiser skipped this image; implied when regions is not empty
HandRegion[] regions    # in descending order of score
uint16 rotation         # degrees clockwise that make the image upright; coordinates stay in the input image
