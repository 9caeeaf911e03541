# The shipped sorter's third run: start it with --model on the output of sg-rtdetr-nano-finish.
task: sort
start_from: sg-rtdetr-nano
minutes: 128
optimizer: muon
freeze_norms: true
camera: 0.8
learning_rate: 0.0008
validations: 8
seed: 1
shapes:
  - {size: 448, batch: 4}
composer:
  cutouts: cutouts
  surfaces: backgrounds
  clutter: negatives/train
  cut_from: [piles]
  retouched: 0.4
  recoloured: 0.35
  patterned: 0.25
sources:
  - {weight: 0.44}
  - {path: piles, weight: 0.17, zoom: [0.65, 2.0], turn: 180, mosaic: 0.25, paste: 0.25, recoloured: 0.45, marked: 0.3, resurfaced: 0.05}
  - {path: singles, weight: 0.09, zoom: [0.55, 1.9], turn: 180, mosaic: 0.5, paste: 0.1, recoloured: 0.35, marked: 0.35, resurfaced: 0.3, single: true}
  - {path: negatives/train, weight: 0.3, unlabelled: true, mined: true, zoom: [0.75, 1.7], turn: 180, mosaic: 0.4, paste: 0.15, recoloured: 0.7}
checks:
  - {path: composed}
  - {path: singles}
  - {path: piles, metric: map50, class_blind: true}
