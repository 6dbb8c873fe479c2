"""Makes the weights that the core loads."""
