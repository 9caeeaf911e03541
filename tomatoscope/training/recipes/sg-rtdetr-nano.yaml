# The shipped sorter. Paths are under --data; docs/training.md describes that folder.
task: sort
preset: nano
start_from: timm/resnet18.a1_in1k
license: cc-by-4.0
minutes: 131
camera: 0.65
learning_rate: 0.001
backbone_rate: 0.7
validations: 10
shapes:
  - {size: 224, batch: 10, weight: [0.92, 0]}
  - {size: 448, batch: 4, weight: [0.08, 1]}
composer:
  cutouts: cutouts
  surfaces: backgrounds
  clutter: negatives/train
  cut_from: [piles]
  retouched: 0.22
sources:
  - {weight: 0.68}
  - {path: piles, weight: 0.14, zoom: [0.8, 2.0], turn: 180, mosaic: 0.25, paste: 0.45}
  - {path: singles, weight: 0.11, zoom: [0.55, 1.9], turn: 180, mosaic: 0.45, paste: 0.1, single: true}
  - {path: negatives/train, weight: 0.07, unlabelled: true, zoom: [0.9, 2.0], turn: 180, mosaic: 0.3, paste: 0.3}
checks:
  - {path: composed}
  - {path: singles}
  - {path: piles, metric: map50, class_blind: true}
