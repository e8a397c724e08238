"""Groups of operators that runtimes and compilers fuse, fold, reorder or run in place. See docs/patterns.md."""
