"""Whether two models mean the same, such as before and after a pass of a compiler."""
