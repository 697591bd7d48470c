"""The SegNet affordance predictor. Only this package imports torch."""
