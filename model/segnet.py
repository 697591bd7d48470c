"""The default network: a SegNet for pixel art.

Most of a frame lies in 4×4 cells that have one label, so the encoder and decoder work on cells. Only the cells
that they leave in doubt, mostly those on an outline, go to a second small network that labels each pixel.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from affordmap.labeler.masks import CHANNEL_COUNT
from affordmap.labeler.schema import UNKNOWN
from affordmap.model.network import Network, cross_entropy, unpool

CELL = 4
CELL_PIXELS = CELL * CELL
REACH = 2
"""How far round itself a pixel sees when it is refined."""
WIDTHS = (32, 48, 64, 96)
HINT_WIDTH = 8
SURE_LOGIT, OUTLINE_LOGITS = 3.0, 5.0
REFINED_SHARE = 0.11
"""In training, the share of cells that are refined: those with the most error."""
REFINED_AT_ONCE, REFINED_MULTIPLE = 1024, 32
"""PyTorch compiles and keeps a kernel for each new shape, so the number of refined cells is rounded up."""
ENTROPY_WEIGHT, DICE_SMOOTHING = 10, 64
PRIOR_LOGIT = -3.0
EDGE_FALLOFFS = (2, 8)
COUNT_BITS = 5

# Art uses a few exact colours, which a linear map of RGB separates poorly. So a pixel is described by waves
# through the colour cube: three slow ones that stand for red, green and blue, and five quick ones.
COLOUR_WAVES = (
    *((1.4, 0, 0), (0, 1.4, 0), (0, 0, 1.4)),
    *((5.1, -3.3, 1.2), (-1.9, 5.6, -3.7), (2.7, 1.6, -6.1), (4.2, 4.7, 2.9), (-4.9, 1.1, 4.4)),
)
WAVE_PHASES = (0, 0, 0, 1, 2, 3, 4, 5)
COLOUR_BITS = 5


def _colour_table() -> Tensor:
    """The waves at each colour. Looking them up is five times as quick as working them out."""
    levels = torch.linspace(-1, 1, 1 << COLOUR_BITS)
    cube = torch.cartesian_prod(levels, levels, levels)
    return (cube @ torch.tensor(COLOUR_WAVES).T + torch.tensor(WAVE_PHASES)).sin()


def _convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, padding: int = 1) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, padding)
    nn.init.kaiming_normal_(layer.weight)
    nn.init.zeros_(layer.get_parameter("bias"))
    return layer


def _stage(*widths: int) -> nn.Sequential:
    pairs = ((_convolution(*pair), nn.ReLU(inplace=True)) for pair in pairwise(widths))
    return nn.Sequential(*(layer for pair in pairs for layer in pair))


def _nearness_to_edges(maps: Tensor) -> Tensor:
    """(h, w, 8). Status bars and exits are told by their place, and this means the same on any screen."""
    rows, columns = torch.meshgrid(
        *(torch.arange(side, device=maps.device) for side in maps.shape[2:]), indexing="ij"
    )
    distances = torch.stack([rows, rows.flip(0), columns, columns.flip(1)], -1)
    return 2 * torch.cat([(-distances / falloff).exp() for falloff in EDGE_FALLOFFS], -1)


def _whole_cells(pixels: Tensor, fill: int) -> Tensor:
    spare = (0, -pixels.shape[2] % CELL, 0, -pixels.shape[1] % CELL)
    return functional.pad(pixels, (0, 0) * (pixels.ndim - 3) + spare, value=fill) if any(spare) else pixels


class _Refiner(nn.Module):
    """Corrects a cell's logits for each of its pixels, from the colours round it and the cell's features."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.look = _convolution(len(COLOUR_WAVES), width, 2 * REACH + 1, padding=0)
        self.context = nn.Linear(width, width)
        self.hints = nn.Linear(width, CELL_PIXELS * HINT_WIDTH)
        self.hear = nn.Linear(HINT_WIDTH, width, bias=False)
        self.mix = nn.Linear(width, width)
        self.classifier = nn.Linear(width, CHANNEL_COUNT)
        nn.init.kaiming_normal_(self.mix.weight)

    def forward(self, windows: Tensor, features: Tensor) -> Tensor:
        hidden = self.hear(self.hints(features).unflatten(1, (CELL_PIXELS, HINT_WIDTH)))
        hidden += self.look(windows).permute(0, 2, 3, 1).flatten(1, 2)
        hidden += self.context(features)[:, None]
        return self.classifier(self.mix(hidden.relu_().flatten(0, 1)).relu_()).unflatten(0, (-1, CELL_PIXELS))


class PixelSegNet(Network):
    colours: Tensor
    short_colours: Tensor

    def __init__(self, *widths: int) -> None:
        super().__init__()
        self.widths = widths or WIDTHS
        self.register_buffer("colours", _colour_table(), persistent=False)
        self.register_buffer("short_colours", self.colours.bfloat16(), persistent=False)
        first, second, third, fourth = self.widths
        self.stem = _convolution(len(COLOUR_WAVES), first, CELL, CELL, 0)
        self.encoders = nn.ModuleList(
            [_stage(first, second), _stage(second, third, third), _stage(third, fourth)]
        )
        self.place = nn.Linear(4 * len(EDGE_FALLOFFS), second, bias=False)
        self.overview = nn.Linear(fourth, fourth)
        self.decoders = nn.ModuleList(_stage(*pair) for pair in pairwise(reversed(self.widths)))
        self.blend = _stage(first, first)
        self.classifier = nn.Linear(first, CHANNEL_COUNT)
        nn.init.constant_(self.classifier.bias, PRIOR_LOGIT)
        self.refiner = _Refiner(first)

    def matrices(self) -> list[nn.Parameter]:
        layers = [layer for layer in self.modules() if isinstance(layer, nn.Conv2d)]
        linear = self.overview, self.refiner.context, self.refiner.hints, self.refiner.mix
        return [layer.get_parameter("weight") for layer in (*layers, *linear)]

    def _colours(self, images: Tensor) -> Tensor:
        red, green, blue = (images >> 8 - COLOUR_BITS).reshape(-1, 3).int().unbind(1)
        numbers = blue.add(green, alpha=1 << COLOUR_BITS).add_(red, alpha=1 << 2 * COLOUR_BITS)
        table = self.short_colours if self.in_bfloat16 else self.colours
        return table.index_select(0, numbers).view(*images.shape[:3], -1).permute(0, 3, 1, 2)

    def _encode(self, colours: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """The maps of each level, and the pooling indices between them."""
        levels, pools = [self.stem(colours).relu_()], []
        for depth, encoder in enumerate(self.encoders):
            pooled, indices = functional.max_pool2d(levels[-1], 2, ceil_mode=True, return_indices=True)
            maps = encoder(pooled)
            if depth == 0:
                maps = maps + self.place(_nearness_to_edges(maps)).permute(2, 0, 1)
            levels.append(maps)
            pools.append(indices)
        return levels, pools

    def _cells(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The features and logits of each cell, in reading order through the batch."""
        colours = self._colours(images)
        with self.precision():
            levels, pools = self._encode(colours)
            maps = levels.pop()
            maps = maps + self.overview(maps.mean((2, 3)))[..., None, None]
            for decoder in self.decoders:
                skipped = levels.pop()
                maps = skipped + unpool(decoder(maps), pools.pop(), skipped.shape[2:])
            features = self.blend(maps).permute(0, 2, 3, 1).flatten(0, 2)
            return features, self.classifier(features).float()

    def _refine(self, images: Tensor, features: Tensor, logits: Tensor, cells: Tensor) -> Tensor:
        """(cells, 16, 9) logits."""
        side = CELL + 2 * REACH
        padded = functional.pad(images, (0, 0, *(REACH,) * 4))
        windows = padded.unfold(1, side, CELL).unfold(2, side, CELL).permute(0, 1, 2, 4, 5, 3)
        colours = self._colours(windows[_places(cells, images)])
        with self.precision():
            corrections = self.refiner(colours, features.index_select(0, cells))
        return corrections + logits.index_select(0, cells)[:, None]

    def forward(self, images: Tensor) -> Tensor:
        batch, height, width, _ = images.shape
        images = _whole_cells(images, 0)
        features, logits = self._cells(images)
        lines = torch.cat([logits.sigmoid()] * CELL, 1).view(batch * images.shape[1] // CELL, -1)
        pixels = torch.cat([lines] * CELL, 1).view(
            batch, images.shape[1] // CELL, CELL, -1, CELL * CHANNEL_COUNT
        )
        doubtful = _on_outlines(logits.view(batch, images.shape[1] // CELL, -1, CHANNEL_COUNT))
        doubtful = torch.cat([doubtful, doubtful[-1:].repeat(-len(doubtful) % REFINED_MULTIPLE)])
        for cells in doubtful.split(REFINED_AT_ONCE) if len(doubtful) else ():
            refined = self._refine(images, features, logits, cells).sigmoid()
            pixels.transpose(2, 3)[_places(cells, images)] = refined.view(len(cells), CELL, -1)
        return pixels.view(*images.shape[:3], CHANNEL_COUNT)[:, :height, :width]

    def features(self, images: Tensor) -> Tensor:
        with self.precision():
            levels, _ = self._encode(self._colours(_whole_cells(images, 0)))
        return torch.cat([maps.mean((2, 3), dtype=torch.float32) for maps in levels], 1)

    def _cell_counts(self, labels: Tensor) -> tuple[Tensor, Tensor]:
        """For each cell, how many pixels have each affordance, and how many are known.

        The ten counts share a 64-bit word, so that one addition a pixel makes them all.
        """
        shifts = COUNT_BITS * torch.arange(CHANNEL_COUNT + 1, device=labels.device)
        every_label = torch.arange(UNKNOWN + 1, device=labels.device)
        words = (torch.cat(self.pixel_targets(every_label), 1).long() << shifts).sum(1)
        sums = words.index_select(0, labels.flatten()).view_as(labels).sum(1, keepdim=True)
        counts = (sums >> shifts & (1 << COUNT_BITS) - 1).float()
        return counts[:, :CHANNEL_COUNT], counts[:, CHANNEL_COUNT:]

    def loss(self, images: Tensor, labels: Tensor) -> Tensor:
        """Cross entropy at both levels, and Dice, which makes a rare affordance count as much as any."""
        images, labels = _whole_cells(images, 0), _whole_cells(labels, UNKNOWN)
        labels = labels.unfold(1, CELL, CELL).unfold(2, CELL, CELL).reshape(-1, CELL_PIXELS)
        present, known = self._cell_counts(labels)
        features, logits = self._cells(images)
        chances = logits.sigmoid()

        errors = (present * (1 - chances) + (known - present) * chances).detach().amax(1)
        cells = errors.topk(max(round(REFINED_SHARE * len(errors)), 1), sorted=False).indices
        fine_logits = self._refine(images, features, logits, cells).flatten(0, 1)
        fine_present, fine_known = self.pixel_targets(labels[cells].flatten())
        entropy = cross_entropy(logits, present, known) + cross_entropy(fine_logits, fine_present, fine_known)

        chances, fine_chances = chances.index_fill(0, cells, 0), fine_logits.sigmoid() * fine_known
        overlap = (chances * present).sum(0) + (fine_chances * fine_present).sum(0)
        areas = (chances * known + present).sum(0) + fine_chances.sum(0)
        dice = (2 * overlap + DICE_SMOOTHING) / (areas + DICE_SMOOTHING)
        return ENTROPY_WEIGHT * entropy / (labels.numel() * CHANNEL_COUNT) + 1 - dice.mean()


def _highest_around(logits: Tensor) -> Tensor:
    """Over 3×3 cells. Pooling is slow on so few channels."""
    for axis in 1, 2:
        highest, length = logits.clone(), logits.shape[axis] - 1
        for start in 0, 1:
            highest.narrow(axis, start, length).clamp_(min=logits.narrow(axis, 1 - start, length))
        logits = highest
    return logits


def _on_outlines(logits: Tensor) -> Tensor:
    """The numbers of the cells whose doubt comes from an outline: the logits change steeply round them.

    The refiner is trained on mistakes, so it would only speckle an area that is doubtful throughout.
    """
    contrast = _highest_around(logits) + _highest_around(-logits)
    margins = torch.minimum(SURE_LOGIT - logits.abs(), contrast - OUTLINE_LOGITS)
    return (margins.amax(-1).flatten() > 0).nonzero()[:, 0]


def _places(cells: Tensor, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The image, row and column of each cell."""
    rows, columns = images.shape[1] // CELL, images.shape[2] // CELL
    return cells // (rows * columns), cells // columns % rows, cells % columns
