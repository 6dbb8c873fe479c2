# Basler blaze, through pylon_ros2_camera_wrapper's my_blaze.launch.py.
version: 1
# It has no colour camera, so its intensity image, which has the cloud's pixels, is the guide.
color_topic: /my_blaze/pylon_ros2_camera_node/blaze_intensity
color_info_topic: /my_blaze/pylon_ros2_camera_node/blaze_camera_info
# The cloud is in metres, whereas blaze_depth_map stretches DepthMin to DepthMax over 16 bits.
depth_topic: /my_blaze/pylon_ros2_camera_node/blaze_cloud
frame: pylon_camera
# That launch file fixes this frame to `map`. For SLAM, remove its static transform.
optical_root: pylon_camera
