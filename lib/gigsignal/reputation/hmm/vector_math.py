"""exp, log and log Γ in plain arithmetic, for compiled loops.

A loop that calls the C library's versions runs one element at a time. With these it uses vector instructions.
"""

import math
from typing import Any

from numba import types
from numba.extending import intrinsic

from gigsignal.numerics.compiled import compiled

kernel = compiled(error_model="numpy", fastmath={"contract"}, no_cfunc_wrapper=True)
summing_kernel = compiled(fastmath={"contract", "reassoc"}, no_cfunc_wrapper=True)
inlined = compiled(error_model="numpy", fastmath={"contract"}, no_cfunc_wrapper=True, forceinline=True)

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
_LOG_TWO = math.log(2)
_ROUNDER = 1.5 * 2**52  # adding it rounds to a whole number, and leaves that number in the low bits
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD


@intrinsic
def _reinterpret(_: Any, value: Any) -> Any:
    """The bits of a float64 as an int64, or the other way round."""
    result = types.int64 if value == types.float64 else types.float64
    return result(value), lambda context, builder, _, args: builder.bitcast(args[0], context.get_value_type(result))


@inlined
def exp(x: float) -> float:
    """Accurate to 14 digits. Clamps x to ±300, so that a wild trial step can neither overflow nor reach zero."""
    x = -300.0 if x < -300.0 else 300.0 if x > 300.0 else x
    rounded = x * (1 / _LOG_TWO) + _ROUNDER
    r = x - (rounded - _ROUNDER) * _LOG_TWO
    tail = 1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * (1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800)))))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * tail)))))
    return _reinterpret(_reinterpret(series) + (_reinterpret(rounded) << 52))


@inlined
def log(x: float) -> float:
    """Accurate to 14 digits, for a positive, finite x."""
    power = (_reinterpret(x) - _ROOT_HALF_BITS) >> 52
    mantissa = _reinterpret(_reinterpret(x) - (power << 52))  # between √½ and √2
    s = (mantissa - 1) / (mantissa + 1)
    q = s * s
    tail = 2 / 9 + q * (2 / 11 + q * (2 / 13 + q * (2 / 15 + q * (2 / 17))))
    return power * _LOG_TWO + s * (2 + q * (2 / 3 + q * (2 / 5 + q * (2 / 7 + q * tail))))


@inlined
def log_gamma(a: float) -> tuple[float, float]:
    """log Γ(a) and its derivative, to 1e-10: Stirling's series at a + 8, stepped back to a."""
    r, t, logarithm = 1 / (a + 8), a * (a + 7), log(a + 8)
    q, outer, inner = r * r, t * (t + 12), (t + 6) * (t + 10)  # outer * inner = a(a + 1)...(a + 7)
    value = (a + 7.5) * logarithm - (a + 8) + r * (1 / 12 - q * (1 / 360 - q * (1 / 1260 - q * (1 / 1680))))
    slope = logarithm - 0.5 * r - q * (1 / 12 - q * (1 / 120 - q * (1 / 252 - q * (1 / 240))))
    steps = (2 * a + 7) * ((2 * t + 12) * inner + (2 * t + 16) * outer) / (outer * inner)
    return value + LOG_ROOT_TWO_PI - log(outer * inner), slope - steps
