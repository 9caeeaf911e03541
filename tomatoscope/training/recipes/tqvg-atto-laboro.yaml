# The research grader: a grader fine-tuned on Laboro Tomato, whose licence forbids commercial use.
# It is sized for a GPU, and has not been run to its end.
task: grade
start_from: tqvg-atto
license: cc-by-nc-sa-4.0
steps: 2000
optimizer: muon
learning_rate: 0.0007
backbone_rate: 0.5
max_grad_norm: 3.0
camera: 0.45
repeats: 2
ema_decay: 0.995
validations: 3
config: {image_size: 640}
shapes:
  - {size: 640, batch: 16}
composer: {cutouts: cutouts, surfaces: backgrounds, retouched: 0.6}
sources:
  - {path: laboro, weight: 0.9, zoom: [0.65, 1.5], turn: 25, mosaic: 0.12}
  - {weight: 0.04}
  - {path: negatives/train, weight: 0.06, unlabelled: true, zoom: [0.5, 1.4], turn: 180, mosaic: 0.3}
checks:
  - {path: laboro, metric: mask_map}
