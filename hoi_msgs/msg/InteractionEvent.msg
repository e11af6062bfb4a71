# An interaction starts or ends. Each start is followed by one end with the same side, track and start.

string START="start"
string END="end"

string RELEASED="released"            # the hand is visible and no longer interacting
string HAND_LOST="hand_lost"          # the hand is no longer tracked
string CAMERA_FAULT="camera_fault"    # the camera is covered, frozen, silent or stalled, or its stamps jumped
string DISABLED="disabled"            # through the enable service
string SHUTDOWN="shutdown"            # the node is shutting down
string END_OF_STREAM="end_of_stream"  # in a result bag: the recording has ended

std_msgs/Header header         # of the image that decided it; of the last image when the stream stops
string kind                    # START or END
string side                    # the wearer's own: "left" or "right"
uint32 track                   # id, as in HandState
builtin_interfaces/Time start  # stamp of the first image in which the hand was interacting
builtin_interfaces/Time end    # stamp of the last such image so far
float32 confidence             # mean contact probability between them, 0 to 1
string id                      # the same in a start and its end, and unique, also across restarts
string reason                  # of an end: one of RELEASED to END_OF_STREAM; empty in a start
int32 object_id                # of the held object, as in HandState; 0: none
