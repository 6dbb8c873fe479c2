"""What overrules the networks: no obstacle is lost, and no free space is invented."""
