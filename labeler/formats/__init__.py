"""Outside formats, one module each, reader beside writer."""
