# The shipped image networks, from the weights of 0.1.0 in OLD, in about an hour of two idle CPU cores:
#   hoi train DATA --recipe config/recipe.yaml --from OLD --no-teacher --out DIR
# --from multiplies each learning rate by 0.3. docs/training.md describes the keys and the sets.
calibration:
  - wide/AungKMin+modal-robotics-hackathon
  - wide/codeysun+generated-reality
  - wide/egoallo+egoallo.github.io
  - wide/hnuzhy+hnuzhy.github.io
  - wide/jiaming-zhou+jiaming-zhou.github.io
  - wide/unidex-ai+unidex-ai.github.io
phases:
  - {network: localiser, steps: 2700, batch_size: 24, learning_rate: 0.005, sets: {train: 0.27, wide: 0.58, front: 0.11, rendered: 0.04}}
  - {network: hand, steps: 3000, batch_size: 24, learning_rate: 0.005, sets: {train: 0.25, wide: 0.54, front: 0.16, rendered: 0.05}}
