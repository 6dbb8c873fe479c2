"""What makes and measures the product: benchmarks, simulators, training and the demos."""
