# One frame of optical markers, in metres in the fixed frame.
std_msgs/Header header
string[] labels
geometry_msgs/Point[] positions   # a hidden marker is left out, or NaN
