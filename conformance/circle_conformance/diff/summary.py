"""What the rows of a runtime's diff amount to, in a few sentences."""

from collections.abc import Mapping, Sequence

from circle_conformance.diff.rows import Row


def summarized(whole: Row, rows: Sequence[Row], hints: Mapping[str, Sequence[Row]], span: Row | None) -> list[str]:
    """`hints` has each explanation of a failure with the rows that it fits. `span` is the least that still fails."""
    diverging, refused = [row for row in rows if row.diverges], [row for row in rows if row.is_refused]
    skipped = [row for row in rows if row.kind == "skipped"]
    replayed = len(rows) - len(refused) - len(skipped)
    if diverging:
        lines = [f"{len(diverging)} of {replayed} operators diverge. The first is {diverging[0].place}."]
    elif whole.is_refused:
        lines = [f"The runtime refuses the model. No operator diverges among the {replayed} that it ran alone."]
    elif whole.diverges and not replayed:
        lines = [f"The whole model fails ({whole.kind})."]
    elif whole.diverges:
        lines = [
            f"All {replayed} operators are right alone, but the whole model is not ({whole.kind}).",
            "Look at how the runtime joins them: fusion, memory planning, the order of inputs and outputs, or state.",
            *([f"The smallest span that fails is {span.place}: {span.detail}"] if span else []),
        ]
    else:
        lines = [f"No operator diverges: {replayed} were replayed alone."]
    for hint, explained in hints.items():
        others = f" and {len(explained) - 1} more" if explained[1:] else ""
        lines.append(f"The result of {explained[0].place}{others} is {hint}")
    if whole.kind == "skipped" and whole.margin:
        lines.append("The whole model did not pass: its outputs are too noisy to test, so only its operators were.")
    nearest = max((row for row in rows if row.kind == "passed"), key=lambda row: row.margin, default=None)
    if nearest and nearest.margin and not diverging:
        lines.append(f"The nearest to its limit is {nearest.place}: {nearest.detail}.")
    if refused:
        lines.append(f"{len(refused)} were refused alone, and so not compared. The first is {refused[0].place}.")
    if skipped:
        lines.append(f"{len(skipped)} could not be judged alone, such as {skipped[0].place}: {skipped[0].detail}")
    return lines
