# A capacity ellipsoid in SI units, centred on zero, along the axes of header.frame_id.
std_msgs/Header header         # the stamp is that of the joint state
string metric
string[] links
bool identified                # whether the identified model was used
geometry_msgs/Point origin     # where the link is

float64[3] radii               # longest first; 0 where flat, infinite where unbounded
float64[9] axes                # a rotation matrix, row by row; column i goes with radius i
