# One rig camera's pose relative to the cube's center.

std_msgs/Header header                 # the image's stamp, and the cube's frame
string camera                          # its name in the rig
bool valid                             # false when the pose is unknown or ambiguous
string problem                         # why it is not valid
geometry_msgs/PoseWithCovariance pose  # m and rad, of the optical frame in the cube's frame, if valid
float32 residual_px                    # root mean square reprojection error of the corners, if valid
int32[] markers                        # ids of the markers that this camera detects
