"""Short spellings for hand-written kernels."""

import re

import cce_core as cce


def kernel(arguments, body, params=""):
    """`arguments` reads `x: float16[8]; y: ...`. In `body`, `;` ends a line, `x@4` or `x@(i*4)` is a pointer,
    `x:uint16@4` a retyped one, `lanes(n)` sets the mask, `sync(MTE2, V)` is a flag and its wait, and `cores(n)` is
    the block count."""
    types = dict(re.findall(r"([\w.]+): (\w+)\[", arguments) + re.findall(r"allocate ([\w.]+)\[(\w+)", body))

    def pointer(match):
        name, dtype, offset = match.groups()
        return f"tvm_access_ptr(type_annotation():{dtype or types[name]}:PI, {name}, {offset}, 1, 3):handle:I"

    def mask(match):
        bits = (1 << int(match[1])) - 1
        return f"set_vector_mask((uint64){bits >> 64}, (uint64){bits % 2**64})"

    body = re.sub(r"([\w.]+)(?::(\w+))?@(-?\w+|\((?:[^()]|\([^()]*\))*\))", pointer, body)
    body = re.sub(r"lanes\((\d+)\)", mask, body)
    flag = r"flag(PIPE_\1, PIPE_\2, EVENT_ID0)"
    body = re.sub(r"\bsync\((\w+), (\w+)\)", f"set_{flag}; wait_{flag}", body)
    body = re.sub(r"cores\((\w+)\)", r"// attr [iter_var(blockIdx.x, , blockIdx.x)] thread_extent = \1", body)
    body = re.sub(r"(allocate ([\w.]+)\[[^]]*\]) at ([^;\n]+)", r"// attr [\2] storage_address = \3; \1", body)
    header = [f"// arg {each.strip()}" for each in arguments.split(";")]
    header += [f"// param {name}: int32" for name in params.split()]
    return cce.parse("\n".join(["// kernel test", *header, body.replace(" {", " {\n").replace(";", "\n"), ""]))


def staged(body, size=256, dtype="float16", result=None):
    """Run `body` on the UB buffers a, b and c, which are loaded from x, y and z. Then store c to z."""
    types = {"a": dtype, "b": dtype, "c": result or dtype}
    blocks = {name: size * int(re.sub(r"\D", "", each)) // 256 for name, each in types.items()}
    lines = [
        f"allocate {ub}[{types[ub]} * {size}]; copy_gm_to_ubuf({ub}@0, {gm}@0, 0, 1, {blocks[ub]}, 0, 0)"
        for ub, gm in zip("abc", "xyz", strict=True)
    ]
    lines += [body, f"copy_ubuf_to_gm(z@0, c@0, 0, 1, {blocks['c']}, 0, 0)"]
    return kernel(signature(size, dtype, result), "\n".join(lines))


def nest(body, size=256, dtype="float16", result=None):
    """A kernel with the arguments of `staged`."""
    return kernel(signature(size, dtype, result), body)


def signature(size, dtype, result):
    return f"x: {dtype}[{size}]; y: {dtype}[{size}]; z: {result or dtype}[{size}]"
