"""Images, calibrations and folders on disk."""
