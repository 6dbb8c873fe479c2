"""Repairs the samples that a camera fattened, frayed or smeared at depth edges."""
