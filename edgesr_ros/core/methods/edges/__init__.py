"""From samples to pixels: a network finds the depth edges, and the fill does not cross them."""
