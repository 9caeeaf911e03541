# The research grader: the default one, fine-tuned on Laboro Tomato, whose licence forbids commercial use.
# It takes two hours of two CPU cores, under torchrun.
# On Laboro alone, it forgets damaged fruit and close-ups.
task: grade
start_from: tqvg-atto
license: cc-by-nc-sa-4.0
minutes: 127
optimizer: muon
learning_rate: 0.0006
decay_after: 0.3
backbone_rate: 0.5
max_grad_norm: 3.0
camera: 0.35
ema_decay: 0.995
validations: 5
config: {image_size: 640, mask_samples: 8}
shapes:
  - {size: 384, batch: 5, weight: [0.8, 0.3]}
  - {size: 640, batch: 2, weight: [0.2, 0.7]}
composer: {cutouts: cutouts, surfaces: backgrounds, retouched: 0.6, recoloured: 0.35}
sources:
  - {path: laboro, weight: 0.72, zoom: [0.7, 1.4], turn: 15, mosaic: 0.08}
  - {weight: 0.04, hidden: 0.3}
  - {path: defects, weight: 0.09, by_ripeness: true, zoom: [0.3, 1.2], close_up: 0.3, turn: 180, mosaic: 0.25, recoloured: 0.35, marked: 0.6, hidden: 0.2, resurfaced: 0.7}
  - {path: closeups, weight: 0.11, by_ripeness: true, rough: true, zoom: [0.3, 1.2], close_up: 0.25, turn: 180, mosaic: 0.3, recoloured: 0.4, marked: 0.6, hidden: 0.3, resurfaced: 0.15}
  - {path: negatives/train, weight: 0.04, unlabelled: true, zoom: [0.5, 1.4], turn: 180, mosaic: 0.3}
checks:
  - {path: laboro, metric: mask_map}
