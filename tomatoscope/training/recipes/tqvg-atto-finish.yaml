# The shipped grader's second run: start it with --model on the output of tqvg-atto.
task: grade
start_from: tqvg-atto
minutes: 88
optimizer: muon
learning_rate: 0.0006
backbone_rate: 0.5
max_grad_norm: 3.0
camera: 0.9
validations: 5
shapes:
  - {size: 256, batch: 12, weight: [0.7, 0.35]}
  - {size: 512, batch: 3, weight: [0.3, 0.65]}
composer:
  cutouts: cutouts
  surfaces: backgrounds
  clutter: negatives/train
  cut_from: [piles]
  retouched: 0.25
sources:
  - {path: laboro, weight: 0.58, zoom: [0.7, 1.6], turn: 35, mosaic: 0.1, paste: 0.04}
  - {weight: 0.07}
  - {path: piles, weight: 0.09, by_ripeness: true, zoom: [0.55, 1.5], turn: 180, paste: 0.2}
  - {path: singles, weight: 0.05, by_ripeness: true, zoom: [0.4, 1.9], turn: 180, mosaic: 0.3}
  - {path: negatives/train, weight: 0.21, unlabelled: true, mined: true, zoom: [0.5, 1.4], turn: 180, mosaic: 0.3, paste: 0.2}
checks:
  - {path: laboro, metric: mask_map}
