"""Few combinations of parameters that still hold every pair of values."""

import itertools
import random
from collections.abc import Sequence

Row = tuple[int, ...]


def covering_rows(sizes: Sequence[int], seed: str) -> list[Row]:
    """Rows of indices, one index below each size, in which any two columns show each pair of their values.

    Case ids are made of these rows, so the result for given arguments must never change.
    """
    if len(sizes) < 3:
        return list(itertools.product(*map(range, sizes)))
    draw = random.Random(seed).random  # Python keeps this sequence, unlike those of shuffle and choice.
    columns = sorted(range(len(sizes)), key=lambda column: -sizes[column])
    cells = {column: [(column, value) for value in range(sizes[column])] for column in columns}
    pairs = [pair for a, b in itertools.combinations(columns, 2) for pair in itertools.product(cells[a], cells[b])]
    missing = {*pairs, *(pair[::-1] for pair in pairs)}
    rows = []
    for pair in pairs:
        if pair not in missing:
            continue
        row = list(pair)
        for column in columns:
            if column not in (pair[0][0], pair[1][0]):
                # The value that adds the most missing pairs. The draw breaks ties.
                row.append(max(cells[column], key=lambda cell: sum((cell, old) in missing for old in row) + draw()))
        missing.difference_update(itertools.permutations(row, 2))
        rows.append(tuple(value for _, value in sorted(row)))
    return rows
