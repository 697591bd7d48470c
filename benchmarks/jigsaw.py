"""Jigsaw pre-training, which the VGAC paper proposes. Only the ablation in `model_accuracy` uses it."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from affordmap.labeler.frames import Frames
from affordmap.model.devices import choose_device
from affordmap.model.network import Network
from affordmap.model.optimiser import Optimiser
from affordmap.model.settings import Architecture
from affordmap.model.weights import new_network, save_network

SIDE, PIECE = 3, 40
ORDERS, PIECE_FEATURES = 64, 32
PUZZLES, FRAMES = 8, 500


class Jigsaw(Network):
    """Encodes nine shuffled pieces of a frame one by one, and tells which of some orders they are in."""

    def __init__(self, encoder: Network) -> None:
        super().__init__()
        self.encoder = encoder
        width = encoder.features(torch.zeros((1, PIECE, PIECE, 3), dtype=torch.uint8)).shape[1]
        self.piece = nn.Sequential(nn.Linear(width, PIECE_FEATURES), nn.ReLU())
        self.order = nn.Sequential(
            nn.Linear(SIDE**2 * PIECE_FEATURES, 256), nn.ReLU(), nn.Linear(256, ORDERS)
        )

    def features(self, images: Tensor) -> Tensor:
        return self.piece(self.encoder.features(images.flatten(0, 1))).view(len(images), -1)

    def loss(self, images: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(self.order(self.features(images)), labels)


def _pieces(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each from a random place in its ninth, so that no edge matches its neighbour's."""
    ninth = np.array(image.shape[:2]) // SIDE
    corners = (ninth * place + random.integers(ninth - PIECE + 1) for place in np.ndindex(SIDE, SIDE))
    return np.stack([image[y : y + PIECE, x : x + PIECE] for y, x in corners])


def pretrain(frames: Frames, path: Path, steps: int, device: str | None = None) -> float:
    """Saves a network for `train` to start from. Returns its last loss, of which chance is log(64) = 4.2."""
    random, chosen = np.random.default_rng(0), choose_device(device)
    orders = random.permuted(np.tile(np.arange(SIDE**2), (ORDERS, 1)), axis=1)
    images = [frame.image for frame in frames.spread(FRAMES)]
    jigsaw = Jigsaw(new_network(Architecture.PIXEL)).move_to(chosen)
    optimiser, losses = Optimiser(jigsaw), []
    for step in range(steps):
        answers = random.integers(ORDERS, size=PUZZLES)
        puzzles = [
            _pieces(images[random.integers(len(images))], random)[orders[answer]] for answer in answers
        ]
        loss = jigsaw.loss(
            torch.tensor(np.stack(puzzles), device=chosen), torch.tensor(answers, device=chosen)
        )
        loss.backward()
        optimiser.step((step + 0.5) / steps)
        losses.append(loss.item())
    save_network(path, jigsaw.encoder)
    return float(np.mean(losses[-50:]))
