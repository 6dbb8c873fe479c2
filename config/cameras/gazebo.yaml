# Gazebo's rgbd_camera, through ros_gz_bridge. Launch with use_sim_time:=true.
version: 1
color_topic: /rgbd_camera/image
depth_topic: /rgbd_camera/depth_image
# One sensor takes both images.
extrinsic: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]
