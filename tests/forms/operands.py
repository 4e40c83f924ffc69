"""Seeded operands of each kind: every pair of edge cases, and then random values."""
import hashlib
import struct
from functools import cache

THREADS = 1024

# The bits of the exponent and of the fraction.
FLOATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "tf32": (8, 23), "f64": (11, 52),
          "e4m3": (4, 3), "e5m2": (5, 2)}


def size_of(kind):
    """In bits, as a register holds it."""
    if kind.startswith("whole_"):
        return 64 if kind == "whole_f64" else 32
    kind = kind.removeprefix("near_")
    if kind in ("pred", "rare"):
        return 1
    if kind in ("count", "lane", "angle", "tf32"):
        return 32
    if kind.endswith("x2"):
        return 16 if kind.startswith("e") else 32
    return max(int(kind.lstrip("busf")), 16)


def encode(value, kind):
    """For a value that the format holds exactly, or else cut short."""
    exponent_bits, fraction_bits = FLOATS[kind]
    bits = struct.unpack("<Q", struct.pack("<d", value))[0]
    exponent = (bits >> 52 & 0x7FF) - 1023 + (1 << exponent_bits - 1) - 1
    magnitude = exponent << fraction_bits | bits % (1 << 52) >> 52 - fraction_bits
    return bits >> 63 << exponent_bits + fraction_bits | (magnitude if value else 0)


def decode(bits, kind):
    code, shift = {"f16": ("e", 0), "bf16": ("f", 16), "f64": ("d", 0)}.get(kind, ("f", 0))
    return struct.unpack_from("<" + code, struct.pack("<Q", bits << shift))[0]


@cache
def edges_of(kind):
    if kind in FLOATS:
        exponent_bits, fraction_bits = FLOATS[kind]
        least, sign = 1 << fraction_bits, 1 << exponent_bits + fraction_bits
        one, infinity = encode(1.0, kind), sign - least
        plain = [0, 1, least - 1, least, one - 1, one, one + 1, infinity - 1, infinity,
                 infinity + least // 2 + 1] + [encode(v, kind) for v in (0.5, 1.5, 2.5)]
        return plain + [bits | sign for bits in plain]
    size = size_of(kind)
    plain = [0, 1, 2, 7, 127, 128, 255, 0x7FFF, 0x8000, 0xFFFFFF, 1 << 31, (1 << size - 1) - 1,
             1 << size - 1]
    return [bits % (1 << size) for number in plain for bits in (number, ~number)]


def random_value(kind, noise):
    if kind in FLOATS and noise % 3:  # Mostly near 1, where sums and conversions round.
        exponent_bits, fraction_bits = FLOATS[kind]
        spread = min(1 << exponent_bits - 2, 70 if noise % 3 == 1 else 4)
        exponent = (1 << exponent_bits - 1) - 1 + (noise >> 8) % (2 * spread) - spread
        sign = (noise >> 7 & 1) << exponent_bits
        return (sign | exponent) << fraction_bits | (noise >> 64) % (1 << fraction_bits)
    if kind in FLOATS:
        return (noise >> 64) % (2 << sum(FLOATS[kind]))
    size = size_of(kind)
    return (noise >> 64) % (1 << size) >> (noise % size if noise & 256 else 0)


def value_of(kind, place, thread):
    noise = int.from_bytes(hashlib.sha256(f"{kind} {place} {thread}".encode()).digest(), "little")
    if kind.endswith("x2"):
        half = kind.removesuffix("x2")
        high = value_of(half, place, THREADS - 1 - thread)
        return value_of(half, place, thread) | high << size_of(kind) // 2
    if kind.startswith("whole_"):
        kind = kind.removeprefix("whole_")
        size = sum(FLOATS[kind]) + 1
        return sum(encode(float((noise >> i) % 7 - 3), kind) << i for i in range(0, 32, size))
    if kind.startswith("near_"):
        return encode(1 + noise % 2**52 / 2**52, kind.removeprefix("near_"))
    if kind == "angle":
        return encode(noise % 2**32 / 2**32 * 6.28 - 3.14, "f32")
    if kind == "rare":
        return int(noise % 100 == 0)
    if kind in ("pred", "count", "lane"):
        return noise % {"pred": 2, "count": 72, "lane": 32}[kind]
    edges = edges_of(kind)
    if thread >= len(edges) ** 2:
        return random_value(kind, noise)
    choice = thread // len(edges) if place == 0 else thread if place == 1 else noise
    return edges[choice % len(edges)]


@cache
def column(kind, place):
    """Each thread's value, in 8 bytes."""
    values = (value_of(kind, place, thread) for thread in range(THREADS))
    return struct.pack(f"<{THREADS}Q", *values)
