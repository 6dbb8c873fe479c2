"""The scenes, cameras and checks of `edgesr benchmark safety`."""
