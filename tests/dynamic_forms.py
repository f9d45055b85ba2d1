"""One kernel of symbolic length for each vector form."""

import cce_core as cce
from tests.lowering import loops

# Each writes d from a and b, which hold n elements, or in the forms over rows, three rows of n at a pitch of p.
FORMS = {
    "copy": "d[j] = a[j]",
    "fill": "d[j] = 2",
    "unary": "d[j] = fabs(a[j])",
    "binary": "d[j] = a[j] - b[j]",
    "scalar": "d[j] = a[j]*3",
    "fused": "d[j] = d[j]*a[j] + b[j]",
    "select": "d[j] = select(a[j] < b[j], a[j], 1)",
    "cast": "d[j] = {dtype}(floor(a[j]):int32:PI)",
    "sum": "d[0] = d[0] + a[j]",
    "maximum": "d[0] = max(d[0], a[j])",
    "argmax": "r[0] = fargmax(r[0], a[j])",
    "argmin": "r[0] = fargmin(r[0], a[j])",
    "rows": "d[i*p + j] = a[i*p + j] + b[j]",
    "row_scalars": "d[i*p + j] = a[i*p + j]*b[i]",
    "row_sums": "d[i] = d[i] + a[i*p + j]",
    "column_maxima": "d[j] = max(d[j], a[i*p + j])",
}
EVERY_SHORT_LENGTH = range(601)
# Both sides of 255 and 256 repeats in either width, and of each level of a reduction or a search.
LONG_LENGTHS = [edge + step for edge in (4096, 8192, 16320, 16384, 32640, 32768) for step in (-1, 0, 1)] + [40000]


def dynamic_kernel(form, dtype):
    statement = FORMS[form].format(dtype=dtype)
    over_rows = "i" in statement.replace("min", "").replace("int32", "")
    size = "(3*p + 3)" if over_rows else "(n + 1)"
    lines = [f"// arg gm_{name}: {dtype}[{size}]" for name in "dab"] + ["// param n: int32", "// param p: int32"]
    for name in "dab":
        lines += [f"allocate {name}[{dtype} * {size}]", loops({"c": size}, f"{name}[c] = gm_{name}[c]")]
    nest = loops({"i": 3, "j": "n"} if over_rows else {"j": "n"}, statement)
    if form.startswith("arg"):
        start = "-65504" if form == "argmax" else "65504"
        nest = f"allocate r[{dtype} * 1]\nr[0] = {start}\n{nest}\nd[0] = {dtype}(int32(r[0]) % 2000)"
    return cce.parse("\n".join([*lines, nest, loops({"c": size}, "gm_d[c] = d[c]")]))


def failures(form, dtype, lengths):
    """Lower once, and verify at each length: with rows on blocks at even lengths, and packed at odd ones."""
    kernel = dynamic_kernel(form, dtype)
    lowered = cce.lower(kernel)
    for n in lengths:
        verdict = cce.verify(kernel, lowered, params={"n": n, "p": n if n % 2 else n + -n % 16})
        if not verdict.ok:
            yield f"{form} {dtype} n={n}: {verdict.message}"
