"""Counting objects on a moving belt."""
