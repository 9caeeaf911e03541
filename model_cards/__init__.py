"""Templates of the cards for models, datasets and the Space."""
