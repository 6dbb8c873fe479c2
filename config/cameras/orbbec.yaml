# Orbbec Femto and Gemini, through orbbec_camera with depth_registration off.
version: 1
color_topic: /camera/color/image_raw
depth_topic: /camera/depth/image_raw
frame: camera_color_optical_frame
