# The numbers behind identified_description. No links: no identified model is in force.
std_msgs/Header header

string[] links
# Ten per link, about its frame's origin: m, m cx, m cy, m cz, Ixx, Ixy, Iyy, Ixz, Iyz, Izz.
float64[] parameters
float64[] covariance           # of parameters, row by row
float64[] data_share           # per parameter: 0 is the prior's value, 1 is from the data alone

# torque = rigid body + viscous * dq + coulomb * sign(dq) + torque_offset. Empty without torques.
string[] joints
float64[] viscous
float64[] coulomb
float64[] torque_offset
