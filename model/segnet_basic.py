"""The baseline: SegNet-Basic on grey frames, with the layer sizes of the VGAC authors' network."""

from torch import Size, Tensor, nn
from torch.nn import functional

from affordmap.labeler.masks import CHANNEL_COUNT
from affordmap.model.network import LUMA, Network, cross_entropy, unpool

LAYERS = ((1, 128, 7, 2), (128, 256, 5, 2), (256, 256, 3, 1))
"""The inputs, outputs, kernel and stride of each encoder. The decoders mirror them."""
SMALLEST_SIDE = 64


class SegNetBasic(Network):
    def __init__(self) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(inputs, outputs, kernel, stride, 1), nn.BatchNorm2d(outputs), nn.ReLU(True)
            )
            for inputs, outputs, kernel, stride in LAYERS
        )
        self.decoders = nn.ModuleList(
            nn.ConvTranspose2d(outputs, inputs if inputs > 1 else CHANNEL_COUNT, kernel, stride, 1)
            for inputs, outputs, kernel, stride in reversed(LAYERS)
        )

    def _encode(self, images: Tensor) -> tuple[Tensor, list[tuple[Size, Size, Tensor]]]:
        """The last maps, and for each level its sizes before and after convolving, and its pooling indices."""
        maps = (images / 255 * self.targets.new_tensor(LUMA)).sum(-1)[:, None]
        height, width = maps.shape[2:]
        maps = functional.pad(maps, (0, max(SMALLEST_SIDE - width, 0), 0, max(SMALLEST_SIDE - height, 0)))
        levels = []
        for encoder in self.encoders:
            convolved = encoder(maps)
            pooled, indices = functional.max_pool2d(convolved, 2, return_indices=True)
            levels.append((maps.shape[2:], convolved.shape[2:], indices))
            maps = pooled
        return maps, levels

    def _logits(self, images: Tensor) -> Tensor:
        with self.precision():
            maps, levels = self._encode(images)
            for decoder, (size, convolved, indices) in zip(self.decoders, reversed(levels), strict=True):
                maps = decoder(unpool(maps, indices, convolved), size)
        return maps[..., : images.shape[1], : images.shape[2]].float().permute(0, 2, 3, 1)

    def forward(self, images: Tensor) -> Tensor:
        return self._logits(images).sigmoid()

    def features(self, images: Tensor) -> Tensor:
        return self._encode(images)[0].mean((2, 3))

    def loss(self, images: Tensor, labels: Tensor) -> Tensor:
        logits = self._logits(images)
        return cross_entropy(logits, *self.pixel_targets(labels)) / logits.numel()
