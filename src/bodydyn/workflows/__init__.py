"""Procedures that join files, signals and jobs, for the nodes and the command line alike."""
