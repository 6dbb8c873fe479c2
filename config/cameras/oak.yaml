# Luxonis OAK, through depthai_ros_driver, whose depth is registered to the colour camera.
version: 1
color_topic: /oak/rgb/image_raw
depth_topic: /oak/stereo/image_raw
frame: oak_rgb_camera_optical_frame
