# Kinect v1, through kinect_ros2. Its colour images carry no stamp and no frame.
version: 1
color_topic: /image_raw
depth_topic: /depth/image_raw
frame: kinect_rgb
# The driver publishes no transform. This is the nominal 25 mm; calibrate for a closer fit.
extrinsic: [-0.025, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]
