"""The demo: the robot scene on real nodes, driven as a user's own node would drive it."""
