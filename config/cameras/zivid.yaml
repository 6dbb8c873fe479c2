# Zivid, through zivid_camera, which publishes one pair for each call of its /capture service.
# Give it capture settings, and color_space:=srgb, as its colour is linear by default.
version: 1
color_topic: /color/image_color
depth_topic: /depth/image
frame: zivid_optical_frame
# From zivid_description's URDF; the driver itself publishes no transform.
base_frame: zivid_base_link
