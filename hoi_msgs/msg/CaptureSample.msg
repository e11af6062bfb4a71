# A sample that the rig has accepted and stored.

std_msgs/Header header          # the bare-hand capture's stamp, and the cube's frame
string path                     # its directory, on the logger's host
string side                     # "left" or "right"
geometry_msgs/Point[21] joints  # m in the cube's frame, in MediaPipe order; NaN where fewer than two views detected it
string[] cameras                # those whose views have labels
float32[] errors_mm             # for each of them, the mean distance of its detected joints from these
