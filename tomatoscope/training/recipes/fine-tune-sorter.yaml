# The shipped sorter on your own dataset.
task: sort
start_from: sg-rtdetr-nano
minutes: 20
optimizer: muon
freeze_norms: true
learning_rate: 0.0006
backbone_rate: 0.5
camera: 0.6
ema_decay: 0.99
validations: 6
shapes:
  - {size: 384, batch: 6}
sources:
  - {path: ., tiled: true, zoom: [0.8, 1.5], turn: 30, mosaic: 0.15}
checks:
  - {path: .}
