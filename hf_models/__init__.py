"""The models as they travel to the Hub: each folder is flat and self-contained."""
