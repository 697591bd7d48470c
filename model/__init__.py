"""The SegNet affordance predictor. Only this package imports torch."""

from affordmap.instrument.errors import extra_needed

with extra_needed("model"):
    import safetensors  # noqa: F401
    import torch  # noqa: F401
