"""Muon for the hidden layers' matrices, and AdamW for the rest.

Muon steps along the nearest orthogonal matrix to the momentum. PyTorch's own takes no convolutions, and always
works in bfloat16, which many processors emulate slowly.
"""

from collections.abc import Mapping

import torch
from torch import Tensor

from affordmap.model.network import Network

MUON_RATE, MUON_DECAY, MOMENTUM = 0.03, 0.05, 0.9
ADAM_RATE, ADAM_DECAY, ADAM_BETAS = 3e-3, 0.01, (0.9, 0.98)
GRADIENT_LIMIT = 1.0
WARM_UP_SHARE, COOL_DOWN_SHARE = 0.03, 0.7
NEWTON_SCHULZ, NEWTON_SCHULZ_STEPS = (3.4445, -4.775, 2.0315), 5


def orthogonalise(matrix: Tensor) -> Tensor:
    """Keeps the singular vectors, and brings the singular values near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


class Optimiser:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.momenta = {matrix: torch.zeros_like(matrix) for matrix in network.matrices()}
        self.others = [weight for weight in network.parameters() if weight not in self.momenta]
        self.adam = torch.optim.AdamW(self.others, ADAM_RATE, ADAM_BETAS, weight_decay=ADAM_DECAY)

    @torch.no_grad()
    def step(self, done: float) -> None:
        """Applies the gradients and clears them. `done` is the share of the training that is over."""
        pace = min(done / WARM_UP_SHARE, 1, (1 - done) / COOL_DOWN_SHARE)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), GRADIENT_LIMIT)
        kind = torch.bfloat16 if self.network.bfloat16 else torch.float32
        for matrix, momentum in self.momenta.items():
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 1 - MOMENTUM)
            direction = orthogonalise(matrix.grad.lerp(momentum, MOMENTUM).flatten(1).to(kind)).reshape(
                matrix.shape
            )
            matrix.mul_(1 - pace * MUON_RATE * MUON_DECAY).sub_(direction, alpha=pace * MUON_RATE)
        self.adam.param_groups[0]["lr"] = pace * ADAM_RATE
        self.adam.step()
        self.network.zero_grad()

    def state(self) -> dict[str, Tensor]:
        state = {f"muon.{number}": momentum for number, momentum in enumerate(self.momenta.values())}
        for number, moments in self.adam.state_dict()["state"].items():
            state |= {f"adam.{number}.{name}": moment for name, moment in moments.items()}
        return state

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for number, momentum in enumerate(self.momenta.values()):
            momentum.copy_(state[f"muon.{number}"])
        moments = {
            number: {name: state[f"adam.{number}.{name}"] for name in ("step", "exp_avg", "exp_avg_sq")}
            for number in range(len(self.others))
        }
        self.adam.load_state_dict(self.adam.state_dict() | {"state": moments})
