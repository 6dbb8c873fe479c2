# Livox lidar, through livox_ros_driver2. Give your camera's color_topic, and TF or extrinsic.
# Set the driver's xfer_format to 0: its msg_ launch files set 1, which sends no PointCloud2.
version: 1
# With multi_topic, the lidar's address is appended, as in /livox/lidar_192_168_1_12.
depth_topic: /livox/lidar
