"""The Gradio demo."""

from .page import serve

__all__ = ["serve"]
