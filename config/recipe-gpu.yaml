# All networks from the published backbones, with `accurate`: hoi train DATA --recipe config/recipe-gpu.yaml --out DIR
# It needs a GPU with about 60 GB of memory. docs/training.md describes the keys and the sets.
calibration:
  - wide/AungKMin+modal-robotics-hackathon
  - wide/codeysun+generated-reality
  - wide/egoallo+egoallo.github.io
  - wide/hnuzhy+hnuzhy.github.io
  - wide/jiaming-zhou+jiaming-zhou.github.io
  - wide/unidex-ai+unidex-ai.github.io
phases:
  - {network: localiser, steps: 3000, batch_size: 160, learning_rate: 0.004, sets: &sets {train: 0.33, wide: 0.5, front: 0.11, rendered: 0.06}}
  - {network: teacher, steps: 4500, batch_size: 96, learning_rate: 0.001, sets: *sets}
  - {network: accurate, teacher: teacher, steps: 5500, batch_size: 128, learning_rate: 0.002, sets: *sets}
  - {network: localiser, teacher: accurate, steps: 8000, batch_size: 160, learning_rate: 0.003, sets: {train: 0.3, wide: 0.58, front: 0.08, rendered: 0.04}}
  - {network: hand, teacher: accurate, steps: 11000, batch_size: 256, learning_rate: 0.004, sets: *sets}
  - {network: hand_model, steps: 12000, learning_rate: 0.002}
