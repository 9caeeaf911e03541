"""Learning from DINOv2. It has seen millions of cameras, and a small model that predicts its features gains by that."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import Conv2dNormActivation
from transformers import AutoModel
from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from hf_models.tqvg.loss_second_look import imitation_loss, look_losses
from hf_models.tqvg.modeling_second_look import LookHeads

from ..inference.runtimes.precision import has_fast_bfloat16

TUTOR_WIDTH = 192
LOOK_TOKENS = torch.Size((8, 8))  # the student's own grid would cost the frozen network twice the time
COARSEST_MAPS = 2


def _resized(features: Tensor, grid: torch.Size) -> Tensor:
    return F.interpolate(features, grid, mode="bilinear")


class Teacher(nn.Module):
    """Its own parameters are the layers that only training needs. The frozen network is not among them."""

    def __init__(self, name: str, weight: float, student_part: nn.Module, student_channels: int) -> None:
        """`student_part` gives a list of maps, whose last two have `student_channels` together."""
        super().__init__()
        self.frozen = [AutoModel.from_pretrained(name).eval().requires_grad_(False)]
        self.weight, self.width = weight, self.frozen[0].config.hidden_size
        self.projector = nn.Sequential(
            nn.Conv2d(student_channels, self.width, 1), nn.GELU(), nn.Conv2d(self.width, self.width, 1)
        )
        self.mean, self.std = (
            nn.Buffer(torch.tensor(values)[:, None, None]) for values in (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        )
        student_part.register_forward_hook(self._keep_maps)

    def _keep_maps(self, module: nn.Module, inputs: Any, output: Any) -> None:
        self.maps = getattr(output, "feature_maps", output)[-COARSEST_MAPS:]

    def move_to(self, device: torch.device) -> None:
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.frozen[0].to(device, torch.bfloat16 if has_fast_bfloat16(device) else torch.float32)

    @torch.no_grad()
    def _features(self, pixel_values: Tensor, grid: torch.Size) -> tuple[Tensor, Tensor]:
        """The frozen network's middle and last layers, as maps of `grid` tokens."""
        network = self.frozen[0]
        size = [side * network.config.patch_size for side in grid]
        pixels = F.interpolate(((pixel_values - self.mean) / self.std).to(network.dtype), size, mode="bilinear")
        outputs = network(pixels, output_hidden_states=True)
        middle = F.layer_norm(outputs.hidden_states[len(outputs.hidden_states) // 2], [self.width])
        first, last = (x[:, -grid.numel() :].float().mT.unflatten(2, grid) for x in (middle, outputs.last_hidden_state))
        return first, last

    def _feature_loss(self, wanted: Tensor) -> Tensor:
        student = torch.cat([_resized(level.float(), wanted.shape[2:]) for level in self.maps], dim=1)
        standard = (wanted - wanted.mean((0, 2, 3), keepdim=True)) / wanted.std((0, 2, 3), keepdim=True)
        return self.weight * (1 - F.cosine_similarity(self.projector(student), standard).mean())

    def forward(self, inputs: dict[str, Any], outputs: Any) -> Tensor:
        """The loss to add, right after the student has turned `inputs` into `outputs`."""
        _, last = self._features(inputs["pixel_values"], self.maps[0].shape[2:])
        return self._feature_loss(last)


class LookTeacher(Teacher):
    """It also trains the second look's heads on the frozen features, as a tutor whose answers the student imitates."""

    def __init__(self, name: str, weight: float, student_part: nn.Module, student_channels: int) -> None:
        super().__init__(name, weight, student_part, student_channels)
        self.tutor_neck, self.tutor = Conv2dNormActivation(2 * self.width, TUTOR_WIDTH, 1), LookHeads(TUTOR_WIDTH)

    def forward(self, inputs: dict[str, Any], outputs: Any) -> Tensor:
        middle, last = self._features(inputs["pixel_values"], LOOK_TOKENS)
        cells = _resized(self.tutor_neck(torch.cat([middle, last], dim=1)), self.maps[0].shape[2:])
        answers, labels = self.tutor(cells), inputs["labels"]
        tutor_loss = sum(look_losses(answers, labels).values())
        return self._feature_loss(last) + tutor_loss + imitation_loss(outputs, answers, labels["skin"])
