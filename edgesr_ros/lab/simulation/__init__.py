"""Scenes with known depth, and the simulated rig that training, the demo and the tests share."""
