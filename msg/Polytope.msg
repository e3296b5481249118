# A capacity polytope in SI units, along the axes of header.frame_id.
string BOUNDED="bounded"
string UNBOUNDED="unbounded"
string EMPTY="empty"

std_msgs/Header header         # the stamp is that of the joint state
string metric
string[] links
bool identified                # whether the identified model was used
geometry_msgs/Point origin     # where the link is; the set itself is not shifted there

string status
float64[] vertices             # x, y, z of each; none unless bounded
uint32[] faces                 # three vertex indices each, anticlockwise from outside
float64[] normals              # x, y, z of each; the set is normal . x <= offset
float64[] offsets
float64 volume
