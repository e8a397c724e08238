"""The ways to get outputs from a runtime: a worker process, an executable, or files from a device."""
