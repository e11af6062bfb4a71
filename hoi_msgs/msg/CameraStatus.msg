# Why hands are, or are not, being reported. Published at each change and at 5 Hz, so its absence means that the node
# has died. Its timeouts run on the time of arrival, not on stamps.

string OK="ok"              # an empty hand_states then means that no hand is in view
string COVERED="covered"    # the image is dark or blank
string FROZEN="frozen"      # images arrive, but their content or their stamp has stopped changing
string SILENT="silent"      # no images arrive
string STALLED="stalled"    # images arrive but are not processed: they are unreadable, or an upstream node is missing
string DISABLED="disabled"  # through the enable service, or the node is shutting down

std_msgs/Header header  # the time of publication, and the camera's frame if it is known
string state
