# The shipped grader's third run: start it with --model on the output of tqvg-atto-finish.
task: grade
start_from: tqvg-atto
minutes: 120
optimizer: muon
learning_rate: 0.0005
backbone_rate: 0.5
max_grad_norm: 3.0
camera: 1.0
validations: 6
seed: 1
shapes:
  - {size: 256, batch: 12, weight: [0.6, 0.3]}
  - {size: 512, batch: 3, weight: [0.4, 0.7]}
composer:
  cutouts: cutouts
  surfaces: backgrounds
  clutter: negatives/train
  cut_from: [piles]
  retouched: 0.25
  patterned: 0.5
sources:
  - {path: laboro, weight: 0.62, zoom: [0.55, 1.6], turn: 35, mosaic: 0.12, paste: 0.04, resurfaced: 0.12}
  - {weight: 0.07}
  - {path: piles, weight: 0.1, by_ripeness: true, zoom: [0.5, 1.5], turn: 180, paste: 0.2, resurfaced: 0.05}
  - {path: singles, weight: 0.05, by_ripeness: true, zoom: [0.4, 1.9], turn: 180, mosaic: 0.3, resurfaced: 0.3}
  - {path: negatives/train, weight: 0.16, unlabelled: true, mined: true, zoom: [0.5, 1.4], turn: 180, mosaic: 0.3, paste: 0.2, recoloured: 0.55}
checks:
  - {path: laboro, metric: mask_map}
