# Joint motion at the instant of the stamp.
uint8 OBSERVABLE=0
uint8 FROM_START=1             # the last seconds show nothing of it, so it drifts
uint8 IN_COMBINATION=2         # they show only a combination with other joints
uint8 UNSEEN=3                 # it moves no IMU and has no encoder

std_msgs/Header header
string[] name
float64[] position             # rad or m
float64[] velocity
float64[] sigma                # standard deviation of position, with the mountings' errors
bool consistent                # false while the IMUs contradict the URDF: do not trust sigma
bool[] reliable                # consistent, and two sigma fit in the node's tolerance
uint8[] status
