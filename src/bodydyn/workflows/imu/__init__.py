"""The IMU jobs on files, and what the node shares with them."""
