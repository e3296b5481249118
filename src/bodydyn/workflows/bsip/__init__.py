"""Identification and exciting motions, as the command line and the node share them."""
