# Stereolabs ZED, through zed_wrapper with its default camera_name. Its depth is registered to the
# left camera, and has the colour's size.
version: 1
# Version 5.1 renamed the colour topic. Each name has its own camera_info beside it.
color_topic: [/zed/zed_node/rgb/color/rect/image, /zed/zed_node/rgb/image_rect_color]
depth_topic: /zed/zed_node/depth/depth_registered
# Before 5.1 this was zed_left_camera_optical_frame. Only RViz's fixed frame depends on it.
frame: zed_left_camera_frame_optical
base_frame: zed_camera_link
# Both are rectified, though neither `image` nor `depth_registered` says so.
color_rectified: true
depth_rectified: true
