# Kinect v2, through kinect2_bridge with publish_tf on.
version: 1
color_topic: /kinect2/hd/image_color
depth_topic: /kinect2/sd/image_depth
frame: kinect2_rgb_optical_frame
