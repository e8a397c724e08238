"""The message for a name that a user mistyped."""

from collections.abc import Collection


def no_such(what: str, word: object, words: Collection[str]) -> str:
    """It names the nearest of the words, or all of them if they are few and none is near."""
    import difflib  # slow to import

    by_case = {each.lower(): each for each in words}
    nearest = difflib.get_close_matches(str(word).lower(), by_case, n=1, cutoff=0.5 if len(words) < 12 else 0)
    hint = f"the nearest is {by_case[nearest[0]]}" if nearest else f"choose from {', '.join(words) or 'none'}"
    return f"there is no {what} {word!r}; {hint}"
