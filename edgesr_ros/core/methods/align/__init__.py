"""Puts the depth's jumps on the colour's edges, by a small rigid motion. Start at `stage.py`."""
