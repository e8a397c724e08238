"""Damage to bytes, text and JSON, which knows nothing of what they mean."""

import copy
import json
import re
import struct

INTEGERS = [0, 1, -1, 2, -2, 3, 5, 8, 31, 32, 64, 127, 128, -128, 255, 256, 2**15, 2**16, 2**20]
INTEGERS += [2**30, 2**31 - 1, -(2**31), 2**32 - 1, 2**40, 2**62, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, 1e-45, 1e-38, 1e-20, 1e-9, 1e9, 1e20, 3e38, -3e38]
FLOATS += [float("inf"), float("-inf"), float("nan")]
TEXTS = ["", ".", "..", "../x", "/", "a\0b", "\n", "\udc80", "é", "[", "*", "x" * 300, "0:0:0", "1:0:9", "STRING"]
_JSON_VALUES = [None, True, [], {}, [[]], [None], [-1], [2**40], 10**30, *INTEGERS, *FLOATS, *TEXTS]
_TOKEN = re.compile(r'"[^"\n]*"|[\w.+-]+|\s+|.')


def of_bytes(random, data):
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 2, 4])):
        at, span = random.randrange(len(data) + 1), random.choice([1, 4, 16])
        match random.randrange(10):
            case 0:
                del data[at : random.choice([at + span, len(data)])]
            case 1:
                data[at:at] = random.randbytes(span)
            case 2:
                source = random.randrange(len(data) + 1)
                data[at : at + span] = data[source : source + span]
            case 3 | 4 | 5:
                at -= at % 4
                data[at : at + 4] = struct.pack("<I", random.choice(INTEGERS) % 2**32)
            case _:
                data[at : at + 1] = bytes([random.choice([0, 1, 2, 4, 255, random.randrange(256)])])
    return bytes(data)


def of_text(random, data):
    """Tokens are dropped, repeated or replaced, and lines dropped or moved."""
    if random.random() < 0.1:
        return of_bytes(random, data)
    if random.random() < 0.2:
        lines = data.splitlines(keepends=True) or [b""]
        line = lines.pop(random.randrange(len(lines)))
        lines.insert(random.randrange(len(lines) + 1), line * random.randrange(3))
        return b"".join(lines)
    tokens = _TOKEN.findall(data.decode()) or ["1"]
    words = [at for at, token in enumerate(tokens) if not token.isspace()]
    numbers = [at for at in words if re.fullmatch(r'"?-?\d.*', tokens[at])]
    for at in random.choices(random.choice([words, numbers or words]), k=random.choice([1, 1, 2, 3])):
        number = str(random.choice(random.choice([INTEGERS, FLOATS, range(8)])))
        if at in numbers:
            tokens[at] = f'"{number}"' if tokens[at].startswith('"') else number
        else:
            others = [number, "", tokens[at] * 2, tokens[at] * 2000, json.dumps(random.choice(TEXTS))]
            tokens[at] = random.choice([random.choice(others), tokens[random.choice(words)]])
    return "".join(tokens).encode()


def of_json(random, data):
    """One value is dropped, or replaced by an odd one or by another from the same document."""
    if random.random() < 0.2:
        return of_text(random, data)
    root = [json.loads(data)]
    slots = list(_slots(root))
    (holder, key), (other, other_key) = random.choice(slots), random.choice(slots)
    if holder is not root and random.random() < 0.2:
        del holder[key]
    else:
        holder[key] = copy.deepcopy(other[other_key] if random.random() < 0.2 else random.choice(_JSON_VALUES))
    return json.dumps(root[0]).encode()


def of_json_lines(random, data):
    lines = data.splitlines()
    at = random.randrange(len(lines))
    lines[at] = of_json(random, lines[at])
    return b"\n".join(lines)


def _slots(holder):
    for key in holder if isinstance(holder, dict) else range(min(len(holder), 3)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _slots(holder[key])
