"""TQVGModel, the grader. Imports nothing here, so that `instances` and `grading` load without PyTorch."""
