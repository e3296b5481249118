# The correction in use: wrench = matrix * (wrench_raw - offset).
std_msgs/Header header
bool calibrated                # false: the matrix is the identity
float64[36] matrix             # row by row; force, then moment
float64[6] offset              # N, N m
float64[] covariance           # of the 36 entries, row by row; empty when not calibrated
float64 held_out_cop_error     # m RMS at sites left out of the fit; NaN when unknown
