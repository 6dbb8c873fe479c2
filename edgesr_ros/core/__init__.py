"""The algorithm, on arrays alone: nothing here imports ROS, training or benchmarks."""
