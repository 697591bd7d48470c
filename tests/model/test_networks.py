import numpy as np
import pytest
import torch
from torch.nn import functional

from affordmap.labeler.schema import UNKNOWN
from affordmap.model.network import unpool
from affordmap.model.optimiser import orthogonalise
from affordmap.model.predictor import Predictor
from affordmap.model.weights import NETWORKS, new_network


def noise(*shape):
    return np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)


@pytest.mark.parametrize("architecture", NETWORKS)
def test_any_frame_size(architecture):
    predictor = Predictor(new_network(architecture).eval())
    for shape in (144, 160), (1, 1), (37, 90), (2, 67, 5):
        probabilities = predictor(noise(*shape))
        assert (probabilities.shape, probabilities.dtype) == ((*shape, 9), np.float32)
        assert 0 <= probabilities.min() <= probabilities.max() <= 1


@pytest.mark.parametrize("architecture", NETWORKS)
def test_a_stack_gives_what_its_images_give(architecture):
    predictor, images = Predictor(new_network(architecture).eval()), noise(3, 24, 40)
    assert np.allclose(predictor(images), [predictor(image) for image in images], atol=1e-4)
    assert np.allclose(predictor.features(list(images))[1], predictor.features(images[1]), atol=1e-4)


@pytest.mark.parametrize("architecture", NETWORKS)
def test_unknown_pixels_teach_nothing(architecture):
    def is_taught(label):
        network = new_network(architecture)
        network.loss(torch.tensor(noise(2, 18, 30)), torch.full((2, 18, 30), label)).backward()
        return any(weight.grad.any() for weight in network.parameters())

    assert is_taught(0) and not is_taught(UNKNOWN)


def test_the_baseline_has_the_authors_size():
    assert round(sum(weight.numel() for weight in new_network("basic").parameters()), -4) == 2_880_000


def test_unpool_is_pytorchs():
    maps = torch.tensor(noise(2, 7, 9)).permute(0, 3, 1, 2).float()
    pooled, indices = functional.max_pool2d(maps, 2, ceil_mode=True, return_indices=True)
    expected = functional.max_unpool2d(pooled, indices, 2, output_size=(7, 9))
    assert torch.equal(unpool(pooled, indices, maps.shape[2:]), expected)


def test_orthogonalise_evens_out_singular_values():
    matrix = torch.tensor(noise(8, 30)).flatten(1) - 128.0
    *results, nothing = orthogonalise([matrix, 1e-5 * matrix[:, :40], torch.zeros(8, 8)])
    for result in results:
        assert (torch.linalg.svdvals(result) - 1).abs().max() < 0.35
    assert not nothing.any()
