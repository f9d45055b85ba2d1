"""Tiled products of row-major matrices, with the cube's layouts written out."""

from dataclasses import dataclass

import numpy as np

import cce_core as cce
from tests.lowering import loops


@dataclass(frozen=True)
class Product:
    """y = a @ b. A size is a number or a parameter's name. Tiles are padded with zeros along K, unless `exact_k`."""

    m: int | str
    k: int | str
    n: int | str
    dtype: str = "float16"
    result: str = "float32"
    tile: tuple[int, int, int] = (64, 128, 96)
    step: int = 64  # of K in L0
    a_by_k: bool = False  # whether a is stored as [K, M]
    b_by_k: bool = False
    bias: bool = False
    relu: bool = False
    adds: bool = False
    exact_k: bool = False  # then one tile and one step hold all of K

    @property
    def block(self):
        return 32 // np.dtype(self.dtype).itemsize

    @property
    def total(self):
        return "int32" if self.dtype == "int8" else "float32"

    def factor(self, name, scope, edge, size, by_k):
        """Its load to L1, and a step's load to L0. `x` counts its rows of A or columns of B."""
        k0, depth, first = self.block, self.tile[1], f"{name}_tile*{edge}"
        if not by_k:
            source, layout = f"{first} + x, k_tile*{depth} + k", f"k/{k0}*{edge * k0} + x*{k0} + k % {k0}"
            skipped = self.step * edge
        elif self.dtype == "float32":  # a square is two fractals side by side
            source, layout = f"k_tile*{depth} + k, {first} + x", f"k/16*{16 * edge} + x/8*128 + k % 16*8 + x % 8"
            skipped = self.step * edge
        else:
            source, layout = f"k_tile*{depth} + k, {first} + x", f"x/{k0}*{depth * k0} + k*{k0} + x % {k0}"
            skipped = self.step * k0
        terms = self.k if self.exact_k else f"min({depth}, {self.k} - k_tile*{depth})"
        extents = {"x": edge if self.exact_k else f"min({edge}, {size} - {first})", "k": terms}
        clear = loops({"c": edge * depth}, f"{name}_local_L1[c] = {self.dtype}(0)")
        load = [
            f"allocate {name}_local_L1[{self.dtype} * {edge * depth}]",
            "" if self.exact_k else f"if ({self.k} - k_tile*{depth} < {depth}) {{\n{clear}\n}}",
            loops(
                dict(reversed(extents.items())) if by_k else extents, f"{name}_local_L1[{layout}] = {name}[{source}]"
            ),
        ]
        copy = f"{self.element(name, 'x')} = {name}_local_L1[step*{skipped} + {layout}]"
        step = [f"allocate {name}_local_{scope}[{self.dtype} * {edge * self.step}]"]
        step.append(loops({"x": edge, "k": self.k if self.exact_k else self.step}, copy))
        return "\n".join(load), "\n".join(step)

    def element(self, name, x):
        k0 = self.block
        if name == "a":
            return f"a_local_L0A[{x}/16*{16 * self.step} + k/{k0}*{16 * k0} + {x} % 16*{k0} + k % {k0}]"
        return f"b_local_L0B[k/{k0}*{self.tile[2] * k0} + {x}*{k0} + k % {k0}]"

    @property
    def text(self):
        rows, depth, columns = self.tile
        a_load, a_step = self.factor("a", "L0A", rows, self.m, self.a_by_k)
        b_load, b_step = self.factor("b", "L0B", columns, self.n, self.b_by_k)
        c, width = f"c_local_L0C[j/16*{16 * rows} + i*16 + j % 16]", f"min({columns}, {self.n} - b_tile*{columns})"
        start = "table[j]" if self.bias else f"{self.total}(0)"
        term = f"{self.total}({self.element('a', 'i')})*{self.total}({self.element('b', 'j')})"
        update = f"if (k_tile == 0 && step == 0 && k == 0) {{\n{c} = {start}\n}}\n{c} = {c} + {term}"
        product = loops({"i": rows, "j": columns, "k": self.k if self.exact_k else self.step}, update)
        steps = loops({"step": depth // self.step}, f"{a_step}\n{b_step}\n{product}")
        bias = [
            f"allocate bias_local_L1[{self.total} * {columns}]",
            loops({"j": width}, f"bias_local_L1[j] = bias[b_tile*{columns} + j]"),
            f'// attr [table] storage_scope = "local.BT"\nallocate table[{self.total} * {columns}]',
            loops({"j": columns}, "table[j] = bias_local_L1[j]"),
        ]
        y, value = f"y[a_tile*{rows} + i, b_tile*{columns} + j]", f"max({c}, {self.total}(0))" if self.relu else c
        value = value if self.result == self.total else f"{self.result}({value})"
        body = [
            f"allocate c_local_L0C[{self.total} * {rows * columns}]",
            *(bias if self.bias else ()),
            loops({"k_tile": f"({self.k} + {depth - 1})/{depth}"}, f"{a_load}\n{b_load}\n{steps}"),
            loops(
                {"i": f"min({rows}, {self.m} - a_tile*{rows})", "j": width},
                f"{y} = {y} + {value}" if self.adds else f"{y} = {value}",
            ),
        ]
        header = [
            f"// arg a: {self.dtype}[{f'{self.k}, {self.m}' if self.a_by_k else f'{self.m}, {self.k}'}]",
            f"// arg b: {self.dtype}[{f'{self.k}, {self.n}' if self.b_by_k else f'{self.n}, {self.k}'}]",
            *([f"// arg bias: {self.total}[{self.n}]"] if self.bias else ()),
            f"// arg y: {self.result}[{self.m}, {self.n}]",
            *(f"// param {size}: int32" for size in (self.m, self.k, self.n) if isinstance(size, str)),
        ]
        tiles = {"a_tile": f"({self.m} + {rows - 1})/{rows}", "b_tile": f"({self.n} + {columns - 1})/{columns}"}
        return "\n".join([*header, loops(tiles, "\n".join(body))]) + "\n"

    def kernel(self):
        return cce.parse(self.text)
