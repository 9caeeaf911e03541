# The shipped sorter's second run: start it with --model on the output of sg-rtdetr-nano.
task: sort
start_from: sg-rtdetr-nano
minutes: 122
optimizer: muon
freeze_norms: true
camera: 0.75
learning_rate: 0.001
validations: 8
shapes:
  - {size: 448, batch: 4}
composer:
  cutouts: cutouts
  surfaces: backgrounds
  clutter: negatives/train
  cut_from: [piles]
  retouched: 0.22
  recoloured: 0.35
sources:
  - {weight: 0.58}
  - {path: piles, weight: 0.2, zoom: [0.8, 2.0], turn: 180, mosaic: 0.25, paste: 0.3, recoloured: 0.45}
  - {path: singles, weight: 0.09, zoom: [0.55, 1.9], turn: 180, mosaic: 0.45, paste: 0.1, recoloured: 0.35, single: true}
  - {path: negatives/train, weight: 0.13, unlabelled: true, mined: true, zoom: [0.8, 1.8], turn: 180, mosaic: 0.4, paste: 0.35}
checks:
  - {path: composed}
  - {path: singles}
  - {path: piles, metric: map50, class_blind: true}
