"""What every network offers. Images are (B, H, W, 3) uint8, and labels (B, H, W) as in `labeler.schema`."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import Self

import torch
from torch import Size, Tensor, nn
from torch.nn import functional

from affordmap.labeler.schema import CHANNELS, UNKNOWN
from affordmap.model.devices import has_quick_bfloat16

LUMA = (0.299, 0.587, 0.114)


class Network(nn.Module, ABC):
    """Calling it gives (B, H, W, 9) probabilities, for any height and width."""

    targets: Tensor
    widths: tuple[int, ...] = ()
    """The arguments that build it again."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("targets", torch.tensor(CHANNELS, dtype=torch.float32), persistent=False)
        self.in_bfloat16 = False

    def move_to(self, device: torch.device) -> Self:
        """There it computes in bfloat16 if that is quicker. The weights stay float32."""
        self.in_bfloat16 = has_quick_bfloat16(device)
        return self.to(device)

    @abstractmethod
    def loss(self, images: Tensor, labels: Tensor) -> Tensor:
        """Unknown pixels add nothing to it."""

    @abstractmethod
    def features(self, images: Tensor) -> Tensor:
        """(B, N): a vector that sums up each image."""

    def matrices(self) -> list[nn.Parameter]:
        """The weights that Muon trains. Adam trains the rest."""
        return []

    def precision(self) -> AbstractContextManager[object]:
        return torch.autocast(self.targets.device.type, torch.bfloat16, enabled=self.in_bfloat16)

    def pixel_targets(self, labels: Tensor) -> tuple[Tensor, Tensor]:
        """(..., 9) ones where an affordance is present, and (..., 1) ones where the pixel is known."""
        return functional.embedding(labels, self.targets), (labels != UNKNOWN)[..., None].float()


def cross_entropy(logits: Tensor, present: Tensor, known: Tensor) -> Tensor:
    """Summed over pixels. Each logit stands for `known` pixels, of which `present` have the affordance."""
    return (functional.softplus(logits) * known - logits * present).sum()


def unpool(maps: Tensor, indices: Tensor, size: Size) -> Tensor:
    """Puts each value back where pooling found its maximum. Older PyTorch has no `max_unpool2d` on MPS."""
    values, places = (tensor.permute(0, 2, 3, 1).flatten(1, 2) for tensor in (maps, indices))
    spread = values.new_zeros((len(maps), size.numel(), maps.shape[1])).scatter_(1, places, values)
    return spread.unflatten(1, size).permute(0, 3, 1, 2)
