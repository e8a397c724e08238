"""What other runtimes lack or compute differently. Each has a module of data, imported only when it is asked for."""

TARGETS = ("litert", "onert", "luci", "micro")
