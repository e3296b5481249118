"""The nodes. Nothing else in bodydyn imports ROS."""
