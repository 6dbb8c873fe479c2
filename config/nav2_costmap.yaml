# A local costmap for nav2 that edgesr's obstacles feed. Copy the layer into your nav2 parameters,
# and name it in `plugins` before the inflation layer. docs/navigation.md explains the choices.
local_costmap:
  local_costmap:
    ros__parameters:
      update_frequency: 5.0
      publish_frequency: 2.0
      global_frame: odom
      robot_base_frame: base_link
      rolling_window: true
      width: 6
      height: 6
      resolution: 0.05
      robot_radius: 0.22
      plugins: [edgesr_layer, inflation_layer]
      edgesr_layer:
        # In a flat ObstacleLayer, a ray that passes over a low obstacle would clear it.
        plugin: nav2_costmap_2d::VoxelLayer
        # At most 16 voxels. The camera must lie within their height, or nothing is cleared.
        origin_z: 0.0
        z_resolution: 0.1
        z_voxels: 16
        max_obstacle_height: 1.6
        mark_threshold: 0  # one point is an obstacle, as a thin thing gives no more
        observation_sources: marks clears
        marks:
          topic: /edgesr/obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: 0.05  # above the floor and its noise
          max_obstacle_height: 1.6  # nav2's default for a source is 0, which drops every point
          obstacle_max_range: 2.5
          expected_update_rate: 1.0  # seconds without a cloud before the costmap is out of date
        # Only a ray to a point clears, and open space has no obstacle for one to end on.
        clears:
          topic: /edgesr/clearing
          data_type: PointCloud2
          marking: false
          clearing: true
          # nav2 drops a ray whose end lies outside these, and itself cuts the others to the map.
          min_obstacle_height: -1000.0
          max_obstacle_height: 1000.0
          raytrace_max_range: 3.0  # no farther than the camera surely sees
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.55
        cost_scaling_factor: 3.0
