"""Spark's `xxhash64`, for the few values that must hash alike where there is no Spark."""

import struct

_PRIMES = (0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5)
_MASK = 2**64 - 1
_SPARKS_SEED = 42

Hashable = str | bool | int | float | None


def xxhash64(*values: Hashable) -> int:
    """An int stands for a bigint or a timestamp, and a float for a double. Each value's hash seeds the next."""
    state = _SPARKS_SEED
    for value in values:
        if isinstance(value, str):
            state = _hash_bytes(value.encode(), state)
        elif value is not None:
            layout = "<i" if isinstance(value, bool) else "<q" if isinstance(value, int) else "<d"
            state = _hash_bytes(struct.pack(layout, value + 0), state)  # Adding 0 turns -0.0 into 0.0.
    return state - (state >> 63 << 64)


def _hash_bytes(data: bytes, seed: int) -> int:
    first, second, third, fourth, fifth = _PRIMES
    words, striped = struct.unpack_from(f"<{len(data) // 8}Q", data), len(data) // 32 * 4
    state = seed + fifth
    if striped:
        lanes = [seed + first + second, seed + second, seed, seed - first]
        for position, word in enumerate(words[:striped]):
            lanes[position % 4] = _mix(lanes[position % 4], word)
        state = sum(map(_rotate, lanes, (1, 7, 12, 18)))
        for lane in lanes:
            state = (state ^ _mix(0, lane)) * first + fourth
    state += len(data)
    for word in words[striped:]:
        state = _rotate(state ^ _mix(0, word), 27) * first + fourth
    rest = data[8 * len(words) :]
    if len(rest) >= 4:
        state, rest = _rotate(state ^ int.from_bytes(rest[:4], "little") * first, 23) * second + third, rest[4:]
    for byte in rest:
        state = _rotate(state ^ byte * fifth, 11) * first
    state &= _MASK
    state = (state ^ state >> 33) * second & _MASK
    state = (state ^ state >> 29) * third & _MASK
    return state ^ state >> 32


def _mix(lane: int, word: int) -> int:
    return _rotate(lane + word * _PRIMES[1], 31) * _PRIMES[0] & _MASK


def _rotate(value: int, bits: int) -> int:
    value &= _MASK
    return (value << bits | value >> 64 - bits) & _MASK
