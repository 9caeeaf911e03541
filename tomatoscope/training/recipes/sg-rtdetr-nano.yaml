# A sorter from ImageNet weights in one run, on data that a business may use. It has not been run to its end.
# It takes two hours of two CPU cores that have bfloat16.
# Paths are under the folder that `tomatoscope data` builds.
task: sort
preset: nano-convnext
start_from: timm/convnext_atto.d2_in1k
license: cc-by-4.0
steps: 8800
optimizer: muon
learning_rate: 0.0016
decay_after: 0.35
backbone_rate: 0.3
frozen: ["*.embeddings.*", "*.stages.0.*", "*.dwconv.*"]
camera: 0.85
ema_decay: 0.997
validations: 10
config: {use_second_look: true}
shapes:
  - {size: 256, batch: 9, weight: [0.85, 0.15]}
  - {size: 384, batch: 4, weight: [0.15, 0.85]}
composer:
  cutouts: cutouts
  surfaces: backgrounds
  clutter: negatives/train
  cut_from: [piles, defects, closeups, glasshouse, plant_factory]
  retouched: 0.5
  recoloured: 0.35
  patterned: 0.2
sources:
  - {weight: 0.27, hidden: 0.1}
  - {path: piles, weight: 0.07, zoom: [0.55, 1.8], close_up: 0.1, turn: 180, mosaic: 0.15, paste: 0.2, recoloured: 0.5, marked: 0.5, hidden: 0.2}
  - {path: singles, weight: 0.04, zoom: [0.3, 1.9], close_up: 0.35, turn: 180, mosaic: 0.3, recoloured: 0.35, marked: 0.7, hidden: 0.15, resurfaced: 0.45, single: true}
  - {path: defects, weight: 0.05, zoom: [0.3, 1.5], close_up: 0.35, turn: 180, mosaic: 0.3, paste: 0.1, recoloured: 0.35, marked: 0.5, hidden: 0.1, resurfaced: 0.7, single: true}
  - {path: closeups, weight: 0.09, rough: true, zoom: [0.35, 1.3], close_up: 0.25, turn: 180, mosaic: 0.4, paste: 0.05, recoloured: 0.35, marked: 0.5, hidden: 0.2, resurfaced: 0.15, single: true}
  - path: glasshouse
    weight: 0.21
    classes: &by_sorting_class {fully_ripened: ripe, half_ripened: unripe, green: unripe}
    rough: true
    zoom: [0.4, 1.3]
    close_up: 0.08
    turn: 30
    mosaic: 0.55
    paste: 0.45
    recoloured: 0.6
    marked: 0.4
    hidden: 0.45
  - {path: plant_factory, weight: 0.05, classes: *by_sorting_class, rough: true, zoom: [0.65, 1.7], close_up: 0.12, turn: 180, mosaic: 0.15, paste: 0.25, recoloured: 0.45, marked: 0.4, hidden: 0.2}
  - {path: field, weight: 0.05, classes: *by_sorting_class, rough: true, tiled: true, zoom: [0.6, 1.4], turn: 25, paste: 0.3, recoloured: 0.2, hidden: 0.2}
  - {path: negatives/train, weight: 0.17, unlabelled: true, zoom: [0.5, 1.7], turn: 180, mosaic: 0.35, paste: 0.3, recoloured: 0.2, hidden: 0.35}
checks:
  - {path: composed}
  - {path: singles}
  - {path: piles, metric: map50, class_blind: true}
