"""The compiled kernel: a dense simplex, and a hull grown with one programme per face."""
