"""Scenes with known depth, and the simulated rigs that training and benchmarks share."""
