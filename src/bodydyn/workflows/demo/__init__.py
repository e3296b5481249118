"""The whole chain on the simulated lab, without ROS."""
