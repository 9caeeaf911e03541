# Pretrains the grader's backbone on a folder of unlabelled photos.
task: fcmae
preset: atto
minutes: 60
learning_rate: 0.001
camera: 0.3
shapes:
  - {size: 224, batch: 16}
sources:
  - {path: ., unlabelled: true, zoom: [0.5, 1.5], turn: 20}
