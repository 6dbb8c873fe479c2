"""The node's job, for image files and folders of them."""
