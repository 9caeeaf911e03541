"""Training and fine-tuning on transformers' Trainer."""
