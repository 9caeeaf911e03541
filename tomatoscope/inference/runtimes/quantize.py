"""INT8 for the layers that run over a whole map. The rest stays in fp32, which keeps boxes exact.

This is a program, which `conversion.py` starts: a pickled job on standard input, the result on standard output.
"""

import os
import pickle
import re
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from .cpu import has_vnni, ov

CALIBRATION_PICTURES = Path(__file__).with_name("calibration")


def _calibration_batches(model: Any) -> list[np.ndarray]:
    """Rendered piles, so that any checkpoint converts without its photos."""
    batch, height, width, _ = (side.get_length() if side.is_static else 1 for side in model.input().partial_shape)
    paths = sorted(CALIBRATION_PICTURES.glob("*.webp"))
    pictures = [cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB) for path in paths]
    return [
        np.stack([cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)] * batch) for pixels in pictures
    ]


def _exact_nodes(model: Any, scope: str, portable: bool) -> list[str]:
    """The nodes that stay in fp32. A `portable` graph's first layer is one: 7-bit weights there cost 2 points of AP."""
    nodes = [(node.get_type_name(), node.get_friendly_name()) for node in model.get_ordered_ops()]
    computing = [(kind, name) for kind, name in nodes if kind not in ("Constant", "Parameter", "Result")]
    exact = [name for kind, name in computing if not re.match(scope, f"{kind} {name}")]
    if portable:
        exact.append(next(name for kind, name in computing if kind == "Convolution"))
    return exact


def main() -> None:
    result = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever the libraries print stays out of the result
    sys.modules["torch"] = None  # type: ignore[assignment]  # NNCF would spend seconds importing it, for nothing
    import nncf

    graph, scope, target = pickle.load(sys.stdin.buffer)
    model = ov.Core().read_model(graph)
    batches = _calibration_batches(model)
    portable = target.xml_path is not None or not has_vnni()
    # Without VNNI, pairs of products are added in 16 bits, which only weights of 7 bits never overflow.
    overflow_fix = nncf.OverflowFix.ENABLE if portable else nncf.OverflowFix.DISABLE
    quantised = nncf.quantize(
        model,
        nncf.Dataset(batches),
        subset_size=len(batches),
        preset=nncf.QuantizationPreset.MIXED,
        ignored_scope=nncf.IgnoredScope(names=_exact_nodes(model, scope, portable), validate=False),
        advanced_parameters=nncf.AdvancedQuantizationParameters(
            overflow_fix=overflow_fix, disable_bias_correction=True
        ),
    )
    with result:
        result.write(target.write(quantised))


if __name__ == "__main__":
    main()
