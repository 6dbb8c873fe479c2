"""The surface model: a network steers a pyramid of plane fits through the samples."""
