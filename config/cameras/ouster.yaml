# Ouster lidar, through ouster_ros. Give your camera's color_topic, and TF or extrinsic.
# Its stamps are on the sensor's own clock by default, and so match no camera's: set the driver's
# timestamp_mode to TIME_FROM_ROS_TIME, or to TIME_FROM_PTP_1588 if the host shares that clock.
version: 1
# Not range_image, which is a panorama with no camera info.
depth_topic: /ouster/points
