# The nodes' parameters, at their defaults. docs/configuration.md explains each. They are read once, at the start.
/**:
  ros__parameters:
    weights: ""
    localiser_size: 288
    search_interval_s: 0.09
    min_confidence: 0.75
    contact_threshold: 0.58
    window_s: 0.5
    hand_length_m: 0.175
    latent_model: true
    mirrored: false
    device: cpu
    model: fast
    fixed_camera: false
    rotation: auto
    region: ""
    fov: 0.0
    image_transport: auto
    fixed_frame: ""
    sensor_timeout_s: 0.05
