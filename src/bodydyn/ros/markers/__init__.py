"""What the nodes draw in RViz, all in the fixed frame and so without TF."""
