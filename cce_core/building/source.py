"""The CCE C file around a printed kernel: its macros, and the helper functions that it calls."""

from cce_core._ext.build.c_printer import print_c
from cce_core._ext.ir.views import Kernel
from cce_core.target import Target

_PREAMBLE = """\
// Printed by cce_core. Compile it with
//   ccec -c -O2 kernel.cce --cce-aicore-arch={architecture} --cce-aicore-only -o kernel.o
// or on a host with g++ -x c++ -include cce_host.h.
#ifdef __CCE_KT_TEST__
#define __aicore__
#else
#define __aicore__ [aicore]
#endif
#ifndef CCE_ADDRESS
#define CCE_ADDRESS(scope, bytes) (bytes)
#define CCE_OFFSET(pointer) ((uint64_t)(pointer))
#define CCE_FAIL(message) trap()
#endif
"""


def _function(name: str, parameters: str, *body: str, types: str = "typename T") -> tuple[str, str]:
    lines = "".join(f"  {line}\n" for line in body)
    return name, f"template <{types}>\ninline __aicore__ T cce_{name}({parameters}) {{\n{lines}}}\n"


def _rounding(name: str, up: str, down: str) -> tuple[str, str]:
    """A saturating conversion that moves the truncated value by one if the fraction `rest` meets a condition."""
    return _function(
        name,
        "F x",
        "T whole = cce_trunc<T>(x);",
        "F rest = x - (F)whole;",
        f"if ({up}) return cce_trunc<T>((F)whole + 1);",
        f"if ({down}) return cce_trunc<T>((F)whole - 1);",
        "return whole;",
        types="typename T, typename F",
    )


# In the order that they are printed: each may call those before it.
_HELPERS = dict(
    [
        ("check", "inline __aicore__ void cce_check(bool holds, const char* why) {\n  if (!holds) CCE_FAIL(why);\n}\n"),
        _function("min", "T a, T b", "return b < a || b != b ? b : a;"),
        _function("max", "T a, T b", "return b > a || b != b ? b : a;"),
        _function("floordiv", "T a, T b", "return a / b - (a % b != 0 && (a < 0) != (b < 0));"),
        _function("floormod", "T a, T b", "return a % b != 0 && (a < 0) != (b < 0) ? a % b + b : a % b;"),
        _function("float_mod", "double a, double b", "return (T)__builtin_fmod(a, b);"),
        _function("float_floordiv", "double a, double b", "return (T)__builtin_floor(a / b);"),
        _function("float_floormod", "double a, double b", "return (T)(a - __builtin_floor(a / b) * b);"),
        _function(
            "round_odd",
            "double x",
            "int exponent = __builtin_ilogb(x), last_place = (exponent < -14 ? -14 : exponent) - 10;",
            "double scaled = __builtin_ldexp(x, -last_place), below = __builtin_floor(scaled);",
            "return (T)__builtin_ldexp(__builtin_fmod(below, 2) != 0 ? below : __builtin_ceil(scaled), last_place);",
        ),
        _function("fabs", "T x", "return x <= (T)0 ? (T)0 - x : x;"),
        _function("relu", "T x", "return x < (T)0 ? (T)0 : x;"),
        _function("shift_left", "T x, uint64_t bits", "return bits < 64 ? (T)((uint64_t)x << bits) : 0;"),
        _function("shift_right", "T x, uint64_t bits", "return bits < 8 * sizeof(T) ? x >> bits : -(T)(x < 0);"),
        _function(
            "trunc",
            "F x",
            "const T highest = (T)(~0ull >> (64 - 8 * sizeof(T) + ((T)-1 < 0))), lowest = (T)~highest;",
            "return x >= (F)highest ? highest : x > (F)lowest ? (T)x : x <= (F)lowest ? lowest : 0;",
            types="typename T, typename F",
        ),
        _rounding("floor", "false", "rest < 0"),
        _rounding("ceil", "rest > 0", "false"),
        _rounding("round_away", "rest >= 0.5f", "rest <= -0.5f"),
        _rounding(
            "round", "rest > 0.5f || (rest == 0.5f && whole % 2)", "rest < -0.5f || (rest == -0.5f && whole % 2)"
        ),
    ]
)


def print_source(kernel: Kernel, target: Target) -> tuple[str, str]:
    """The name of the kernel's function, and the whole file."""
    newer = target.architecture == "dav-c220"
    spellings = {
        "set_atomic_add_open": "set_atomic_add(); set_atomic_f32();" if newer else "set_atomic_f32();",
        "set_atomic_add_close": "set_atomic_none();",
    }
    entry, function, called = print_c(kernel, ["set_mask_norm();"] if newer else [], spellings, target.extra_arguments)
    helpers = [text for name, text in _HELPERS.items() if name in called]
    return entry, "\n".join([_PREAMBLE.format(architecture=target.architecture), *helpers, function])
