"""The scalar functions that printed C may call. They use only what the vendor's compiler has: no libm, no double."""

import re

_CALL = re.compile(r"cce_(\w+)[(<]")


def _function(name: str, parameters: str, *body: str, result: str = "T", types: str = "typename T") -> tuple[str, str]:
    lines = "".join(f"  {line}\n" for line in body)
    template = f"template <{types}>\n" if types else ""
    return name, f"{template}inline __aicore__ {result} cce_{name}({parameters}) {{\n{lines}}}\n"


def _on_floats(name: str, parameters: str, *body: str) -> tuple[str, str]:
    return _function(name, parameters, *body, result="float", types="")


def _whole(name: str, up: str, down: str) -> tuple[str, str]:
    """Moves the truncated value by one if the fraction `rest` meets a condition. From 2^23 up, floats are whole."""
    return _on_floats(
        name,
        "float x",
        "if (!(x > -8388608.0f && x < 8388608.0f)) return x;",
        "int32_t whole = (int32_t)x;",
        *(["float rest = x - (float)whole;", f"whole += ({up}) - ({down});"] if up != down else []),
        "return whole ? (float)whole : x * 0.0f;",
    )


# In the order that they are printed: each may call those before it.
HELPERS = dict(
    [
        _function(
            "bits", "F x", "union { F from; T to; } both = {x};", "return both.to;", types="typename T, typename F"
        ),
        _function("min", "T a, T b", "return b < a || b != b ? b : a;"),
        _function("max", "T a, T b", "return b > a || b != b ? b : a;"),
        _function("floordiv", "T a, T b", "return a / b - (a % b != 0 && (a < 0) != (b < 0));"),
        _function("floormod", "T a, T b", "return a % b != 0 && (a < 0) != (b < 0) ? a % b + b : a % b;"),
        _function("abs", "T x", "return x < 0 ? (T)(0 - (uint64_t)x) : x;"),
        _on_floats("fabs", "float x", "return x <= 0.0f ? 0.0f - x : x;"),
        _function("relu", "T x", "return x < (T)0 ? (T)0 : x;"),
        _function("shift_left", "T x, uint64_t bits", "return bits < 64 ? (T)((uint64_t)x << bits) : 0;"),
        _function("shift_right", "T x, uint64_t bits", "return bits < 8 * sizeof(T) ? x >> bits : -(T)(x < 0);"),
        _whole("trunc", "", ""),
        _whole("floor", "false", "rest < 0.0f"),
        _whole("ceil", "rest > 0.0f", "false"),
        _whole("round_away", "rest >= 0.5f", "rest <= -0.5f"),
        _whole("round", "rest > 0.5f || (rest == 0.5f && whole % 2)", "rest < -0.5f || (rest == -0.5f && whole % 2)"),
        _function(
            "saturate",
            "float x",
            "const T highest = (T)(~0ull >> (64 - 8 * sizeof(T) + ((T)-1 < 0))), lowest = (T)~highest;",
            "const float half_of_limit = (float)(int64_t)(highest / 4 + 1) * 2.0f;",
            "if (x >= half_of_limit * 2.0f) return highest;",
            "if (!(x > (float)(int64_t)lowest)) return x == x ? lowest : 0;",
            "return x < half_of_limit ? (T)(int64_t)x : (T)((T)(int64_t)(x - half_of_limit) + highest / 2 + 1);",
        ),
        _on_floats(
            "from_uint64",
            "uint64_t x",
            "return (int64_t)x >= 0 ? (float)(int64_t)x : (float)(int64_t)(x >> 1 | (x & 1)) * 2.0f;",
        ),
        _on_floats(
            "float_mod",
            "float a, float b",
            "float rest = cce_fabs(a), unit = cce_fabs(b), step = unit;",
            'if (!(unit > 0.0f) || !(rest - rest == 0.0f)) return __builtin_nanf("");',
            "if (rest < unit) return a;",
            "while (step * 2.0f <= rest) step *= 2.0f;",
            "for (; step > unit; step *= 0.5f) rest -= rest >= step ? step : 0.0f;",
            "rest -= rest >= unit ? unit : 0.0f;",
            "return a < 0.0f ? -rest : rest;",
        ),
        _on_floats("float_floordiv", "float a, float b", "return cce_floor(a / b);"),
        _on_floats(
            "float_floormod",
            "float a, float b",
            "float rest = cce_float_mod(a, b);",
            "return rest != 0.0f && (rest < 0.0f) != (b < 0.0f) ? rest + b : rest;",
        ),
        _function(
            "round_odd",
            "float x",
            "half nearest = (half)x;",
            "uint16_t bits = cce_bits<uint16_t>(nearest);",
            "if ((float)nearest == x || x != x || bits % 2) return nearest;",
            "return cce_bits<half>((uint16_t)(cce_fabs((float)nearest) < cce_fabs(x) ? bits + 1 : bits - 1));",
            result="half",
            types="",
        ),
        _on_floats("from_bfloat16", "bfloat16_t x", "return cce_bits<float>((uint32_t)cce_bits<uint16_t>(x) << 16);"),
        _function(
            "to_bfloat16",
            "float x",
            "uint32_t bits = cce_bits<uint32_t>(x);",
            "bits = x != x ? 0x7fff0000u : bits + 0x7fffu + (bits >> 16 & 1);",
            "return cce_bits<bfloat16_t>((uint16_t)(bits >> 16));",
            result="bfloat16_t",
            types="",
        ),
    ]
)


def helpers_for(code: str) -> list[str]:
    """The definitions that the code needs, with those that they need."""
    found: list[str] = []
    called = set(_CALL.findall(code))
    for name, definition in reversed(HELPERS.items()):
        if name in called:
            found.insert(0, definition)
            called.update(_CALL.findall(definition))
    return found
