# Velodyne lidar, through velodyne_driver and velodyne_pointcloud. Give your camera's color_topic,
# and TF or extrinsic. Leave the driver's gps_time off, unless the camera is on that clock too.
version: 1
# Leave its fixed_frame empty, or the sweep's motion would be undone twice.
depth_topic: /velodyne_points
