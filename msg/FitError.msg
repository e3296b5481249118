# RMS prediction errors. NaN for a signal that was not used.
float64 force_rms              # N, length of the vector
float64 moment_rms             # N m, length of the vector, about the root link's origin
float64 torque_rms             # N m, over all joints
