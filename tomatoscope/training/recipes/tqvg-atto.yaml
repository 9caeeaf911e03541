# The shipped grader, from ImageNet weights and data that a business may use. It takes two hours of a CPU core.
# Paths are under the folder that `tomatoscope data` builds.
task: grade
preset: atto
start_from: timm/convnext_atto.d2_in1k
license: cc-by-4.0
minutes: 109
optimizer: muon
learning_rate: 0.001
decay_after: 0.4
backbone_rate: 0.5
max_grad_norm: 3.0
camera: 0.85
validations: 6
config: {image_size: 416, anchor_sizes: [15.0, 28.0, 48.0, 84.0, 150.0, 290.0], box_samples: 48, mask_samples: 6}
shapes:
  - {size: 256, batch: 13, weight: [0.85, 0.5]}
  - {size: 416, batch: 5, weight: [0.15, 0.5]}
composer:
  cutouts: cutouts
  surfaces: backgrounds
  clutter: negatives/train
  cut_from: [piles, defects, closeups, glasshouse, plant_factory]
  retouched: 0.6
  recoloured: 0.35
  patterned: 0.25
sources:
  - {weight: 0.1, hidden: 0.5}
  - {path: piles, weight: 0.08, by_ripeness: true, zoom: [0.55, 1.7], close_up: 0.1, turn: 180, mosaic: 0.1, paste: 0.2, recoloured: 0.6, marked: 0.5, hidden: 0.45}
  - {path: singles, weight: 0.03, by_ripeness: true, zoom: [0.3, 1.9], close_up: 0.4, turn: 180, mosaic: 0.25, recoloured: 0.35, marked: 0.8, hidden: 0.3, resurfaced: 0.5}
  - {path: defects, weight: 0.05, by_ripeness: true, zoom: [0.3, 1.5], close_up: 0.4, turn: 180, mosaic: 0.25, recoloured: 0.35, marked: 0.6, hidden: 0.2, resurfaced: 0.7}
  - {path: closeups, weight: 0.09, by_ripeness: true, rough: true, zoom: [0.3, 1.2], close_up: 0.25, turn: 180, mosaic: 0.45, paste: 0.05, recoloured: 0.4, marked: 0.5, hidden: 0.35, resurfaced: 0.15}
  - {path: glasshouse, weight: 0.24, zoom: [0.45, 1.1], close_up: 0.06, turn: 30, mosaic: 0.55, paste: 0.55, recoloured: 0.6, marked: 0.5, hidden: 0.55}
  - {path: glasshouse, weight: 0.07, rough: true, zoom: [0.45, 1.1], turn: 30, mosaic: 0.55, paste: 0.3, recoloured: 0.6, marked: 0.4, hidden: 0.3}
  - {path: plant_factory, weight: 0.07, zoom: [0.65, 1.6], close_up: 0.1, turn: 180, mosaic: 0.15, paste: 0.3, recoloured: 0.45, marked: 0.4, hidden: 0.2}
  - {path: field, weight: 0.08, rough: true, tiled: true, zoom: [0.6, 1.4], turn: 25, paste: 0.35, recoloured: 0.2, hidden: 0.3}
  - {path: negatives/train, weight: 0.19, unlabelled: true, mined: true, zoom: [0.5, 1.5], turn: 180, mosaic: 0.35, paste: 0.35, recoloured: 0.15, hidden: 0.6}
checks:
  - {path: singles}
  - {path: piles, class_blind: true}
  - {path: field, metric: map50, class_blind: true}
