# The rig's parameters, at their defaults. docs/capture.md explains each. Paths are relative to the working directory.
/**:
  ros__parameters:
    cameras: [cam0, cam1, cam2]
    cube: cube.json
    calibrations: ""
    slop_s: 0.04
    out: captures
    weights: ""
    max_error_mm: 10.0
    max_shift_mm: 6.0
    image_transport: auto
