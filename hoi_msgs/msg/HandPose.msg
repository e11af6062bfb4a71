# One tracked hand.

string side                        # the wearer's own: "left" or "right"
uint32 track                       # id from 1, kept until the track times out
float32 confidence                 # probability that this is a hand of this side, 0 to 1
Box box                            # px, the visible hand from wrist to fingertips
Joint[21] joints                   # px, in MediaPipe order: wrist, then four each from thumb to little finger
geometry_msgs/Point[21] joints_3d  # m from the wrist, along the optical frame's axes: x right, y down, z forward
Crop crop                          # px
bool has_wrist                     # false without a calibration, or when too few joints are visible
geometry_msgs/Pose wrist           # m, in the header's frame, if has_wrist: x out of the palm, z to the fingertips
float32 gripper                    # opening of thumb and index finger with hysteresis: 0 closed, 1 open
float32 wrist_uncertainty          # m, the expected error of the wrist's position, if has_wrist
string fixed_frame_id              # the frame of camera_pose; empty if that pose is unknown
geometry_msgs/Pose camera_pose     # m, the header's frame in fixed_frame_id
