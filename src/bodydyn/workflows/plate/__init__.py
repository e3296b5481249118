"""Calibrating a plate from recordings, as the command line and the node both do it."""
