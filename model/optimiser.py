"""Muon for the hidden layers' matrices, and AdamW for the rest.

Muon steps along the nearest orthogonal matrix to the momentum. PyTorch's own takes no convolutions, and
works on one matrix at a time in bfloat16, which is several times slower on a processor.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from affordmap.model.network import Network

MUON_RATE, MUON_DECAY, MOMENTUM = 0.03, 0.05, 0.9
ADAM_RATE, ADAM_DECAY, ADAM_BETAS = 3e-3, 0.01, (0.9, 0.98)
GRADIENT_LIMIT = 1.0
WARM_UP_SHARE, COOL_DOWN_SHARE = 0.03, 0.7
NEWTON_SCHULZ, NEWTON_SCHULZ_STEPS = (3.4445, -4.775, 2.0315), 5


def orthogonalise(matrices: Sequence[Tensor]) -> list[Tensor]:
    """Keeps the singular vectors, and brings the singular values near 1. All have one number of rows.

    The Newton-Schulz steps act on the small Gram matrices, which have one shape and so go in one batch.
    """
    linear, cubic, quintic = NEWTON_SCHULZ
    grams = torch.stack([matrix @ matrix.T for matrix in matrices])
    sizes = grams.diagonal(dim1=1, dim2=2).sum(1)[:, None, None] + 1e-18
    identity = torch.eye(grams.shape[1], device=grams.device)
    grams, factors = grams / sizes, identity * sizes.rsqrt()
    for _ in range(NEWTON_SCHULZ_STEPS):
        steps = grams.baddbmm(grams, grams, beta=cubic, alpha=quintic).add_(identity, alpha=linear)
        grams, factors = steps @ grams @ steps, steps @ factors
    return [factor @ matrix for factor, matrix in zip(factors, matrices, strict=True)]


def _as_matrix(weight: Tensor) -> Tensor:
    """A view with no more rows than columns. Convolutions are stored with their channels last."""
    matrix = weight.movedim(1, -1).view(len(weight), -1)
    return matrix if len(matrix) <= matrix.shape[1] else matrix.T


class Optimiser:
    def __init__(self, network: Network) -> None:
        self.network, self.weights = network, list(network.parameters())
        self.momenta: dict[Tensor, Tensor] = {
            matrix: torch.zeros_like(matrix) for matrix in network.matrices()
        }
        self.batches: dict[int, list[Tensor]] = {}
        for matrix in self.momenta:
            self.batches.setdefault(len(_as_matrix(matrix)), []).append(matrix)
        self.others = [weight for weight in self.weights if weight not in self.momenta]
        self.adam = torch.optim.AdamW(self.others, ADAM_RATE, ADAM_BETAS, weight_decay=ADAM_DECAY, fused=True)

    def _look_ahead(self, matrix: Tensor) -> Tensor:
        """Nesterov's momentum."""
        assert matrix.grad is not None
        return matrix.grad.lerp_(self.momenta[matrix].lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM)

    @torch.no_grad()
    def step(self, done: float) -> None:
        """Applies the gradients and clears them. `done` is the share of the training that is over."""
        pace = min(done / WARM_UP_SHARE, 1, (1 - done) / COOL_DOWN_SHARE)
        rate = pace * MUON_RATE
        torch.nn.utils.clip_grad_norm_(self.weights, GRADIENT_LIMIT)
        for batch in self.batches.values():
            directions = orthogonalise([_as_matrix(self._look_ahead(matrix)) for matrix in batch])
            for matrix, direction in zip(batch, directions, strict=True):
                _as_matrix(matrix).mul_(1 - rate * MUON_DECAY).sub_(direction, alpha=rate)
        self.adam.param_groups[0]["lr"] = pace * ADAM_RATE
        self.adam.step()
        for weight in self.weights:
            weight.grad = None

    def state(self) -> dict[str, Tensor]:
        state = {f"muon.{number}": momentum for number, momentum in enumerate(self.momenta.values())}
        for number, moments in self.adam.state_dict()["state"].items():
            state |= {f"adam.{number}.{name}": moment for name, moment in moments.items()}
        return state

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for number, momentum in enumerate(self.momenta.values()):
            momentum.copy_(state[f"muon.{number}"])
        for number, weight in enumerate(self.others):
            # The fused step reads a moment in its weight's order of memory, which a file does not keep.
            self.adam.state[weight] = {"step": state[f"adam.{number}.step"].to(weight.device)} | {
                name: torch.empty_like(weight).copy_(state[f"adam.{number}.{name}"])
                for name in ("exp_avg", "exp_avg_sq")
            }
