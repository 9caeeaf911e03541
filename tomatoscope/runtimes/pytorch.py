"""The PyTorch runtime, for GPUs and as the reference."""

import threading
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..checkpoint import Checkpoint
from ..models import load_model
from . import Outputs
from .graph import PhotoModel
from .precision import lower_precision

CONVOLUTIONAL_TRUNKS = {"sort": "model.backbone.model", "grade": "backbone"}


class Replayed:
    """Records a fixed-shape function as a CUDA graph for each input shape, and replays it."""

    def __init__(self, function: Any) -> None:
        self.function = function
        self.graphs: dict[tuple[int, ...], tuple[torch.cuda.CUDAGraph, Tensor, Any]] = {}

    def __call__(self, pixels: Tensor) -> Any:
        if pixels.shape not in self.graphs:
            graph, slot, stream = torch.cuda.CUDAGraph(), pixels.clone(), torch.cuda.Stream()
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):  # capture needs the libraries warmed up, on a side stream
                for _ in range(3):
                    self.function(slot)
            torch.cuda.current_stream().wait_stream(stream)
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                outputs = self.function(slot)
            self.graphs[pixels.shape] = (graph, slot, outputs)
        graph, slot, outputs = self.graphs[pixels.shape]
        slot.copy_(pixels)
        graph.replay()
        return outputs


class TorchRuntime:
    def __init__(self, checkpoint: Checkpoint, device: str, precision: str) -> None:
        self.device = torch.device(device)
        model = load_model(checkpoint).to(self.device, memory_format=torch.channels_last)
        on_gpu = self.device.type == "cuda"
        self.precision = ("half" if on_gpu else "fp32") if precision == "auto" else precision
        if self.precision == "half":
            lower_precision(model, self.device, torch.bfloat16 if self.device.type == "cpu" else torch.float16)
        if on_gpu:
            # The backbone alone: RT-DETR's decoder copies shapes from the host, and R-CNN's heads have varying shapes.
            trunk = model.get_submodule(CONVOLUTIONAL_TRUNKS[checkpoint.task])
            trunk.forward = Replayed(trunk.forward)
        self.model = PhotoModel(model)
        self.lock = threading.Lock()

    @torch.inference_mode()
    def __call__(self, batch: np.ndarray) -> list[Outputs]:
        with self.lock, torch.cuda.device(self.device if self.device.type == "cuda" else -1):
            outputs = [rows.float().cpu().numpy() for rows in self.model(torch.from_numpy(batch).to(self.device))]
        return [dict(zip(self.model.names, rows, strict=True)) for rows in zip(*outputs, strict=True)]
