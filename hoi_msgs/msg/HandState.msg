# One hand and what it holds.

string GRASP_POWER="power"
string GRASP_PINCH="pinch"
string GRASP_TOUCH="touch"

std_msgs/Header header             # the image's
bool visible                       # false only on the per-side topics; then only header and side are set
string side                        # the wearer's own: "left" or "right"
uint32 track                       # id from 1, kept until the track times out
float32 confidence                 # probability that this is a hand of this side, 0 to 1
Box box                            # px, the visible hand from wrist to fingertips
Joint[21] joints                   # px, in MediaPipe order: wrist, then four each from thumb to little finger
geometry_msgs/Point[21] joints_3d  # m from the wrist, along the optical frame's axes: x right, y down, z forward
float32 contact                    # probability, 0 to 1, that the hand holds or manipulates an object in this image
bool interacting                   # contact, after the temporal filter
Mask hand_mask                     # px
bool has_object                    # false when the hand is free, or its object is not segmented
Box object_box                     # px, if has_object
Mask object_mask                   # px, if has_object
bool has_wrist                     # false without a calibration, or when too few joints are visible
geometry_msgs/Pose wrist           # m, in the header's frame, if has_wrist: x out of the palm, z to the fingertips
float32 pinch                      # m, from the tip of the thumb to that of the index finger
string grasp                       # one of GRASP_*; empty when the hand is free or the grasp type is unknown
int32 object_id                    # of the held object: from 1, equal for one object throughout a stream; 0: none
float32 gripper                    # opening of thumb and index finger with hysteresis: 0 closed, 1 open
float32 wrist_uncertainty          # m, the expected error of the wrist's position, if has_wrist
string fixed_frame_id              # the frame of fixed_wrist; empty without has_wrist or the camera's pose
geometry_msgs/Pose fixed_wrist     # m, the wrist in fixed_frame_id
