import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torchvision.ops import box_iou

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("TOMATOSCOPE_DATA", ROOT.parent / "shared" / "data"))
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs the real photos; set TOMATOSCOPE_DATA")


def cli(*arguments, status=0, **options):
    command = [sys.executable, "-m", "tomatoscope", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return done


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def overlaps(first, second):
    boxes = (torch.tensor(np.array(side), dtype=torch.float32).reshape(-1, 4) for side in (first, second))
    return box_iou(*boxes).numpy()


def assert_same_objects(result, reference, iou=0.9):
    """Objects near the threshold may come and go; the clear ones must agree."""
    for one, other in ((result, reference), (reference, result)):
        clear = [item for item in one.objects if item.score > np.median([x.score for x in one.objects]) - 1e-6]
        assert clear
        table = overlaps([item.box for item in clear], [item.box for item in other.objects])
        assert table.max(1).min() > iou
        assert [item.label for item in clear] == [other.objects[index].label for index in table.argmax(1)]


def python_blocks(path):
    return re.findall(r"```python\n(.*?)```", Path(path).read_text(encoding="utf-8"), re.S)
