"""The OpenVINO runtime."""

import io
import threading
from queue import SimpleQueue
from typing import Any

import numpy as np

from ...tasks import Outputs
from . import cpu
from .cache import cached
from .conversion import compile_network
from .cpu import ov
from .network import Network
from .streams import is_side_by_side, stream_count


def _settled(precision: str, network: Network) -> str:
    if precision == "half" and not cpu.has_bfloat16():
        raise ValueError("This CPU has no bfloat16 instructions; use fp32 or int8.")
    if precision != "auto" and network.supports(precision):
        return precision
    if not cpu.has_vnni():
        return "fp32"
    if network.supports("int8"):
        return "int8"
    return "half" if network.supports("half") and cpu.has_bfloat16() else "fp32"


class CompiledRuntime:
    def __init__(self, network: Network, precision: str) -> None:
        self.network, self.precision = network, _settled(precision, network)
        self.blob = cached(
            network, f"{self.precision} {cpu.identity()}", lambda: compile_network(network, self.precision)
        )
        self.lock = threading.Lock()
        self.idle_requests: dict[int, SimpleQueue[Any]] = {}  # by the number of streams that share the cores
        self._requests(streams=1)

    def _requests(self, streams: int) -> SimpleQueue[Any]:
        with self.lock:
            if streams not in self.idle_requests:
                settings = cpu.settings(self.precision) | {"NUM_STREAMS": streams}
                model = ov.Core().import_model(io.BytesIO(self.blob), "CPU", settings)
                self.idle_requests[streams] = SimpleQueue()
                for _ in range(streams):
                    self.idle_requests[streams].put(model.create_infer_request())
            return self.idle_requests[streams]

    def __call__(self, batch: np.ndarray) -> list[Outputs]:
        groups = [batch] if self.network.dynamic_batch else np.split(batch, len(batch))
        idle = self._requests(stream_count() if is_side_by_side() else 1)
        request = idle.get()
        try:
            results = [request.infer(group).to_tuple() for group in groups]
        finally:
            idle.put(request)
        return [
            dict(zip(self.network.outputs, rows, strict=True))
            for outputs in results
            for rows in zip(*outputs, strict=True)
        ]
