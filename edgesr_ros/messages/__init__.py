"""From ROS messages to the core's arrays and back, for the node and for bags alike.

Messages from rclpy and from rosbags have the same fields, so nothing here imports either.
"""
