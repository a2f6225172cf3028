#!/usr/bin/env python3
"""Verifies a Tollgate audit log with its public key alone, sharing no code with Tollgate.

usage: verify-audit.py LOG PUBLIC_KEY [LINE:HASH]

LOG may be one file of a rotated log, or several joined in order.

It needs only Python 3.9 and its standard library, which has no Ed25519: the check below is
the verification equation of RFC 8032, and takes a few milliseconds for each checkpoint.
"""

from __future__ import annotations

import hashlib
import json
import re
import sys

P = 2**255 - 19
ORDER = 2**252 + 27742317777372353535851937790883648493
D = -121665 * pow(121666, -1, P) % P
ROTATION = rb'{"v":1,"n":([0-9]+),"prev":"([0-9a-f]{64})","kind":"rotation"'
Point = tuple[int, int, int]  # (x, y, z) stands for (x/z, y/z)


def add(a: Point, b: Point) -> Point:
    (x1, y1, z1), (x2, y2, z2) = a, b
    z = z1 * z2 % P
    cross = D * x1 * x2 * y1 * y2 % P
    above, below = z * z + cross, z * z - cross
    return z * below * (x1 * y2 + y1 * x2) % P, z * above * (y1 * y2 + x1 * x2) % P, above * below % P


def times(scalar: int, point: Point) -> Point:
    total = (0, 1, 1)
    for bit in f"{scalar:b}":
        total = add(total, total)
        if bit == "1":
            total = add(total, point)
    return total


def decode(number: int) -> Point:
    odd, y = divmod(number, 2**255)
    square = (y * y - 1) * pow(D * y * y + 1, -1, P) % P
    root = pow(square, (P + 3) // 8, P)
    for x in (root, root * pow(2, (P - 1) // 4, P) % P):
        if x * x % P == square:
            return (x if x % 2 == odd else P - x), y, 1
    raise ValueError("not a point on the curve")


def is_signed(key: bytes, message: bytes, signature: bytes) -> bool:
    r, s = signature[:32], int.from_bytes(signature[32:], "little")
    h = int.from_bytes(hashlib.sha512(r + key + message).digest(), "little") % ORDER
    x, y, z = decode(int.from_bytes(key, "little"))
    base = decode(4 * pow(5, -1, P) % P)
    x, y, z = add(times(s, base), times(h, (-x, y, z)))
    x, y = x * pow(z, -1, P) % P, y * pow(z, -1, P) % P
    return s < ORDER and r == (y + x % 2 * 2**255).to_bytes(32, "little")


def verify(path: str, key: bytes, known: str | None) -> str:
    """The log's head. Raises ValueError at the first fault."""
    count, previous, vouched = 0, "0" * 64, 0
    with open(path, "rb") as log:
        for raw in log:
            line = raw.removesuffix(b"\n")
            if count == 0 and (start := re.match(ROTATION, line)):
                count, previous = int(start[1]) - 1, start[2].decode()
                vouched = count
                if known == f"{count}:{previous}":
                    known = None
            opening = f'{{"v":1,"n":{count + 1},"prev":"{previous}","kind":"'.encode()
            try:
                record = json.loads(line)
            except ValueError as error:
                torn = not raw.endswith(b"\n") and opening.startswith(line.rstrip(b"\0")[: len(opening)])
                if torn and "Extra data" not in str(error):
                    break
                raise ValueError(f"line {count + 1} is not JSON") from None
            count += 1
            if not line.startswith(opening):
                raise ValueError(f"line {count} does not follow the line before")
            previous = hashlib.sha256(line).hexdigest()
            if record["kind"] == "checkpoint":
                parts = re.fullmatch(rb'(.*),"sig":"([0-9a-f]{128})"}', line)
                if not parts or not is_signed(key, parts[1], bytes.fromhex(parts[2].decode())):
                    raise ValueError(f"the checkpoint at line {count} is not signed with this key")
                vouched = count
            if known == f"{count}:{previous}":
                known, vouched = None, count
    if known:
        raise ValueError(f"the log does not hold the head {known}")
    if vouched < count:
        raise ValueError(f"no checkpoint covers the lines after {vouched}")
    return f"{count}:{previous}"


def main(args: list[str]) -> None:
    if len(args) not in (2, 3):
        sys.exit(__doc__)
    try:
        print("ok", verify(args[0], bytes.fromhex(args[1]), args[2] if args[2:] else None))
    except (OSError, ValueError) as error:
        sys.exit(f"not verified: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])
