# The shipped grader. Paths are under --data; docs/training.md describes that folder.
task: grade
preset: atto
start_from: timm/convnext_atto.d2_in1k
license: cc-by-nc-sa-4.0
minutes: 95
learning_rate: 0.001
backbone_rate: 0.4
max_grad_norm: 3.0
camera: 0.7
validations: 10
shapes:
  - {size: 256, batch: 8, weight: [0.9, 0.45]}
  - {size: 512, batch: 2, weight: [0.1, 0.55]}
composer:
  cutouts: cutouts
  surfaces: backgrounds
  clutter: negatives/train
  cut_from: [piles]
  retouched: 0.25
sources:
  - {path: laboro, weight: 0.68, zoom: [0.7, 1.6], turn: 35, mosaic: 0.1, paste: 0.04}
  - {weight: 0.11}
  - {path: piles, weight: 0.08, by_ripeness: true, zoom: [0.55, 1.5], turn: 180, paste: 0.3}
  - {path: singles, weight: 0.07, by_ripeness: true, zoom: [0.4, 1.9], turn: 180, mosaic: 0.3}
  - {path: negatives/train, weight: 0.06, unlabelled: true, zoom: [0.5, 1.4], turn: 180, mosaic: 0.3, paste: 0.2}
checks:
  - {path: laboro, metric: mask_map}
