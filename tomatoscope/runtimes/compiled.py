"""The OpenVINO runtime. A converted model is cached by its weights, so later starts do not load PyTorch."""

import hashlib
import io
import os
import sys
import threading
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ..checkpoint import Checkpoint
from . import Outputs, output_names

# Importing OpenVINO or NNCF reports to Intel, unless this package of theirs is missing.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
import openvino as ov  # noqa: E402

GRAPH_VERSION = 1  # raise it when the same weights would convert to another graph


def cache_folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("TOMATOSCOPE_CACHE") or Path(base) / "tomatoscope")


def convert(checkpoint: Checkpoint, int8: bool = False, batch: int = 1) -> Any:
    """The checkpoint as an OpenVINO model. OpenVINO folds norms into convolutions when it compiles one."""
    from ..models import load_model
    from .graph import write_onnx

    if int8 and checkpoint.task == "grade":
        raise ValueError("int8 is for the sorter: it costs the grader too much accuracy.")
    graph = io.BytesIO()
    write_onnx(load_model(checkpoint), graph, batch)
    model = ov.Core().read_model(graph.getvalue())
    if int8:
        from .quantize import quantize

        model = quantize(model, checkpoint.image_size, batch)
    return model


def _cached(checkpoint: Checkpoint, int8: bool) -> Any:
    if checkpoint.folder is None:
        return convert(checkpoint, int8)
    digest = hashlib.sha256(f"{GRAPH_VERSION} {int8} {version('openvino')}".encode())
    for path in sorted([checkpoint.folder / "config.json", *checkpoint.folder.glob("*.safetensors")]):
        digest.update(path.read_bytes())
    entry = cache_folder() / digest.hexdigest()[:32]
    try:
        return ov.Core().read_model(entry / "model.xml")
    except RuntimeError:  # not there yet, or damaged
        model = convert(checkpoint, int8)
    try:
        entry.mkdir(parents=True, exist_ok=True)
        # Concurrent starts write the same bytes, and the graph appears only after the weights that it needs.
        with TemporaryDirectory(dir=entry) as staging:
            ov.save_model(model, Path(staging) / "model.xml", compress_to_fp16=False)
            for name in ("model.bin", "model.xml"):
                (Path(staging) / name).replace(entry / name)
    except OSError:  # a cache that cannot be written only costs time
        return model
    return ov.Core().read_model(entry / "model.xml")  # so that the first run computes exactly as later ones do


class CompiledRuntime:
    def __init__(self, checkpoint: Checkpoint, precision: str) -> None:
        core = ov.Core()
        halved = precision != "fp32" and "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        if precision == "half" and not halved:
            raise ValueError("This CPU has no bfloat16 instructions; use fp32 or int8.")
        self.precision = "int8" if precision == "int8" else "half" if halved else "fp32"
        settings = {"INFERENCE_PRECISION_HINT": "bf16" if halved else "f32", "ENABLE_CPU_PINNING": False}
        self.request = core.compile_model(
            _cached(checkpoint, precision == "int8"), "CPU", settings
        ).create_infer_request()
        self.names = output_names(checkpoint.config)
        self.lock = threading.Lock()

    def __call__(self, batch: np.ndarray) -> list[Outputs]:
        with self.lock:
            results = [self.request.infer(photo[None]).to_tuple() for photo in batch]
        return [{name: rows[0] for name, rows in zip(self.names, result, strict=True)} for result in results]
