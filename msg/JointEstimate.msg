# Joint motion at the instant of the stamp.
std_msgs/Header header
string[] name
float64[] position             # rad or m
float64[] velocity
float64[] sigma                # standard deviation of position, if the URDF is exact
bool consistent                # false while the IMUs contradict the URDF: do not trust sigma
