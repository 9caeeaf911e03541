"""INT8 for the convolutional layers. Quantising the decoder too would ruin the boxes."""

from typing import Any

import numpy as np

from datasets_scripts.composer import Composer
from datasets_scripts.cutouts import CutoutBank
from datasets_scripts.photometric import other_camera

SCENES = 24
QUANTISED_SCOPES = ("/backbone/", "/encoder_input_proj", "/encoder/", "/decoder_input_proj")


def quantize(model: Any, size: int, batch: int) -> Any:
    """Ranges come from rendered piles, so that any checkpoint converts without its photos."""
    try:
        import nncf
    except ImportError:
        raise ValueError("int8 needs NNCF: install tomatoscope's int8 extra.") from None
    rng, composer = np.random.default_rng(0), Composer(CutoutBank([]))
    scenes = [np.stack([other_camera(composer.compose(rng, size, size).pixels, rng)] * batch) for _ in range(SCENES)]
    exact = [
        node.get_friendly_name()
        for node in model.get_ops()
        if node.get_type_name() not in ("Constant", "Parameter", "Result")
        and (
            not any(scope in node.get_friendly_name() for scope in QUANTISED_SCOPES)
            or node.get_type_name() in ("MatMul", "GroupConvolution", "Multiply")
        )
    ]
    nncf.disable_logging()
    return nncf.quantize(
        model,
        nncf.Dataset(scenes),
        subset_size=SCENES,
        preset=nncf.QuantizationPreset.MIXED,
        ignored_scope=nncf.IgnoredScope(names=exact, validate=False),
    )
