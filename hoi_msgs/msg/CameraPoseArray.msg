# One for every synchronized set of images.

std_msgs/Header header  # the set's earliest stamp, and the cube's frame
CameraPose[] cameras    # those that had an image in the set
