import json
import math

import pytest
import torch
from PIL import Image
from torch.nn import functional as F
from training_helpers import fresh

from hf_models.sg_rtdetr.fadp import blur_pool
from tomatoscope.analysis import write_analysis
from tomatoscope.analysis.features import FeatureTally
from tomatoscope.analysis.frequency import frequency_measures
from tomatoscope.training.build import build_model


def waves(*frequencies):
    """Two channels, each a sum of waves of these cycles a cell."""
    row = sum(torch.cos(2 * math.pi * frequency * torch.arange(32)) for frequency in frequencies)
    return row.expand(1, 2, 32, 32)


def subsample(maps):
    return maps[:, :, ::2, ::2]


@pytest.mark.parametrize(
    ("frequencies", "leakage", "aliasing"),
    [((1 / 16,), 0, 0), ((1 / 16, 7 / 32), 0.5, 0), ((1 / 16, 9 / 32), 0.5, 0.5), ((1 / 16, 13 / 32), 0, 0.5)],
)
def test_the_frequency_measures_of_known_waves(frequencies, leakage, aliasing):
    measures = frequency_measures(subsample, waves(*frequencies))
    assert (measures.leakage, measures.aliasing, measures.coherence) == pytest.approx((leakage, aliasing, 1), abs=1e-4)


def test_a_blur_keeps_fine_detail_from_folding_into_the_passband():
    maps = waves(1 / 16, 13 / 32)

    def blurred(x):
        return blur_pool(F.pad(x, (2, 2, 2, 2), mode="circular"))[:, :, 1:-1, 1:-1]

    assert frequency_measures(subsample, maps).passband_ratio == pytest.approx(2, abs=1e-4)
    fine, coarse = (math.cos(math.pi * frequency) ** 4 for frequency in (13 / 32, 1 / 16))  # the filter's power gains
    assert frequency_measures(blurred, maps).aliasing == pytest.approx(fine / (fine + coarse), rel=1e-3)


def test_the_feature_measures_of_known_maps():
    tally, left = FeatureTally(), torch.tensor([[1.0, 0], [1, 0]])
    tally.add(torch.stack([left, 1 - left]))
    one = tally.measures()
    assert (one.entropy, one.similarity, one.separability, one.sparsity) == (1, 0, None, 0.5)
    tally.add(torch.stack([left, -left]))
    assert (tally.measures().similarity, tally.measures().separability) == pytest.approx((-0.5, 1))


def saved(task, folder, preset=None, **config):
    build_model(fresh(task, config, **{"preset": preset} if preset else {}), [None]).save_pretrained(folder)
    return str(folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "other", "pictures", "rows"),
    [
        ("sort", {"use_fadp": False, "use_sgfe": False}, "cafo fadp refill sgfe", ["a, plain", "a, FADP", "b, plain"]),
        ("sort", {"preset": "nano-convnext"}, "cafo fadp refill sgfe", ["a, plain", "a, FADP", "b, plain", "b, FADP"]),
        (
            "grade",
            {"backbone_name": "efficientnetv2_s"},
            "channels edges features",
            [f"{name}, stage {stage}" for name in ("a", "a without GRN", "b") for stage in range(1, 5)],
        ),
    ],
)
def test_two_models_are_analysed_side_by_side(task, other, pictures, rows, own_data, tmp_path):
    models, out = [saved(task, tmp_path / "a"), saved(task, tmp_path / "b", **other)], tmp_path / "out"
    table = write_analysis(models, [own_data / "val"], out)
    drawn = sorted(path for path in out.iterdir() if path.stem != "analysis")
    assert [path.stem for path in drawn] == pictures.split()
    assert all(Image.open(path).entropy() > 1 for path in drawn)
    measures = json.loads((out / "analysis.json").read_text())
    assert list(measures) == rows
    assert all(math.isfinite(value) for row in measures.values() for value in row.values())
    assert all(f"| {row} |" in table for row in rows)


def test_wrong_input_is_named(photo, tmp_path):
    with pytest.raises(ValueError, match="no photos in"):
        write_analysis(["tqvg-atto"], [tmp_path], tmp_path / "out")
    with pytest.raises(ValueError, match="only be compared with sorters"):
        write_analysis(["tqvg-atto", "sg-rtdetr-nano"], [photo], tmp_path / "out")
    assert not (tmp_path / "out").exists()
