"""The pytest suite behind `circle-conformance test`."""
