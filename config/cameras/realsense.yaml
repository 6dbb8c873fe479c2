# Intel RealSense, through realsense2_camera. Set its enable_sync for the best pairs.
version: 1
color_topic: /camera/camera/color/image_raw
depth_topic: /camera/camera/depth/image_rect_raw
frame: camera_color_optical_frame
