"""Dense depth from scattered points, such as a LiDAR's."""
