"""How a network is described, stored and run: in 16-bit integers, or by torch."""
