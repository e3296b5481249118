# The correction in use: wrench = matrix u + bending terms(u), with u = gain (signal - offset).
# The signal is wrench_raw in bodydyn's axes, times the scale and sensitivity parameters.
std_msgs/Header header
bool calibrated                # false: only the offset is removed
string model                   # linear, cappello or cubic
float64[36] matrix             # row by row; force, then moment
float64[6] offset              # N and N m, where the gain is 1
float64 gain 1.0
float64 gain_error             # its standard deviation
float64[] bending              # 6 rows of the model's terms; empty for the linear model
float64[4] reach               # m: the least x and y, then the greatest, for those terms
float64[] covariance           # of the matrix's 36 entries, row by row; empty when not fitted
float64 held_out_cop_error     # m RMS at sites left out of the fit; NaN when unknown
