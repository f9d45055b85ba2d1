"""Products for the 910B, written as instructions with their own addresses and flags."""

from dataclasses import dataclass

import numpy as np

from tests.shorthand import kernel

_QUANT = {"float32": "NoQuant", "int32": "NoQuant", "float16": "F322F16", "bfloat16": "F322BF16"}


def on_chip(name, scope, dtype, size, address=None):
    placed = "" if address is None else f" at {address}"
    return f'// attr [{name}] storage_scope = "local.{scope}"; allocate {name}[{dtype} * {size}]{placed}'


def flags(verb, *pairs, slots=2):
    return ";".join(
        f"{verb}_flag(PIPE_{source}, PIPE_{sink}, {slot})" for source, sink in pairs for slot in range(slots)
    )


@dataclass(frozen=True)
class Product:
    """y = x times w. Tiles go to the cubes in turn, and L1, L0A and L0B are double-buffered."""

    m: int
    n: int
    k: int
    tile_m: int = 128
    tile_n: int = 256
    tile_k: int = 256
    step_k: int = 64
    cubes: int = 24
    dtype: str = "float16"
    result: str = "float32"
    w_rows: str = "n"
    """Or "k", for 16-bit types."""

    @property
    def width(self):
        return np.dtype(self.dtype).itemsize

    @property
    def tiles(self):
        return -(-self.m // self.tile_m) * -(-self.n // self.tile_n)

    @property
    def arguments(self):
        w = f"{self.n}, {self.k}" if self.w_rows == "n" else f"{self.k}, {self.n}"
        return f"x: {self.dtype}[{self.m}, {self.k}]; w: {self.dtype}[{w}]; y: {self.result}[{self.m}, {self.n}]"

    def _for_tiles(self, cube, body):
        down = -(-self.m // self.tile_m)
        return f"""for (t, 0, ({self.tiles + self.cubes - 1} - {cube})/{self.cubes}) {{
            let top = (t*{self.cubes} + {cube}) % {down}*{self.tile_m}
            let left = (t*{self.cubes} + {cube})/{down}*{self.tile_n}
            let rows = min({self.tile_m}, {self.m} - top); let columns = min({self.tile_n}, {self.n} - left)
            {body}
        }}"""

    def _feed_w(self):
        """To L1, and from there to L0B."""
        k0, copy = 32 // self.width, self._copy
        if self.w_rows == "n":
            return (
                f"{copy}(w1@0, w@(left*{self.k} + start), 0, 1, columns, depth, 0, {self.k}, n1*16, 1, 0)",
                f"load_cbuf_to_cb(b@0, w1@0, s*{self.step_k // k0}*n1, k1*n1, 1, 0)",
            )
        return (
            f"""let pitch = (depth + 15)/16
            if (depth % 16 != 0) {{ create_cbuf_matrix(w1:uint32@(depth*8), n1, pitch*16 - depth, depth, 0); }}
            {copy}(w1@0, w@(start*{self.n} + left), 0, 1, depth, columns, 0, {self.n}, pitch*16, 1, 0)""",
            f"for (q, 0, k1) {{ load_cbuf_to_cb(b@(q*n1*256), w1@0, s*{self.step_k // k0} + q, n1, pitch, 0, 1); }}",
        )

    @property
    def _copy(self):
        return f"copy_gm_to_cbuf_multi_nd2nz_{ {1: 'b8', 2: 'b16', 4: 'b32s'}[self.width] }"

    def _cube_code(self, store):
        k0, k_tiles, (to_l1, to_l0b) = 32 // self.width, -(-self.k // self.tile_k), self._feed_w()
        x_size, w_size = self.tile_m * self.tile_k, self.tile_n * self.tile_k
        slot_bytes, releases = (x_size + w_size) * self.width, (("MTE1", "MTE2"), ("M", "MTE1"))
        tile = f"""let m1 = (rows + 15)/16; let n1 = (columns + 15)/16
            wait_flag(PIPE_FIX, PIPE_M, 0)
            for (r, 0, {k_tiles}) {{
              let start = r*{self.tile_k}; let depth = min({self.tile_k}, {self.k} - start)
              let slot = (t*{k_tiles} + r) % 2
              {on_chip("x1", "L1", self.dtype, x_size, f"slot*{slot_bytes}")}
              {on_chip("w1", "L1", self.dtype, w_size, f"slot*{slot_bytes} + {x_size * self.width}")}
              wait_flag(PIPE_MTE1, PIPE_MTE2, slot)
              {self._copy}(x1@0, x@(top*{self.k} + start), 0, 1, rows, depth, 0, {self.k}, m1*16, 1, 0)
              {to_l1}; set_flag(PIPE_MTE2, PIPE_MTE1, slot); wait_flag(PIPE_MTE2, PIPE_MTE1, slot)
              for (s, 0, (depth + {self.step_k - 1})/{self.step_k}) {{
                let part = min({self.step_k}, depth - s*{self.step_k}); let k1 = (part + {k0 - 1})/{k0}
                {on_chip("a", "L0A", self.dtype, self.tile_m * self.step_k, "s % 2*32768")}
                {on_chip("b", "L0B", self.dtype, self.tile_n * self.step_k, "s % 2*32768")}
                wait_flag(PIPE_M, PIPE_MTE1, s % 2)
                for (p, 0, m1) {{ load_cbuf_to_ca(a@(p*k1*{16 * k0}), x1@0, s*{self.step_k // k0}*m1 + p, k1, m1, 0); }}
                {to_l0b}; set_flag(PIPE_MTE1, PIPE_M, s % 2); wait_flag(PIPE_MTE1, PIPE_M, s % 2)
                mad(c@0, a@0, b@0, m1*16, part, columns, select(r + s == 0, 1, 0)); pipe_barrier(PIPE_M)
                set_flag(PIPE_M, PIPE_MTE1, s % 2)
              }}
              set_flag(PIPE_MTE1, PIPE_MTE2, slot)
            }}
            sync(M, FIX); {store}; set_flag(PIPE_FIX, PIPE_M, 0)"""
        sums = on_chip("c", "L0C", "int32" if self.dtype == "int8" else "float32", self.tile_m * self.tile_n, 0)
        return f"""{sums}; set_nd_para(1); {flags("set", *releases)}; set_flag(PIPE_FIX, PIPE_M, 0)
            {self._for_tiles("blockIdx.x", tile)}
            {flags("wait", *releases)}; wait_flag(PIPE_FIX, PIPE_M, 0)"""

    def _fixpipe(self, to, pitch):
        return f"copy_matrix_cc_to_gm({to}, c@0, 0, columns, rows, {pitch}, m1*16, 0, {_QUANT[self.result]}, 0, 0, 1)"

    def on_cubes(self):
        store = self._fixpipe(f"y@(top*{self.n} + left)", self.n)
        return kernel(self.arguments, f"cores({self.cubes}); {self._cube_code(store)}")

    def mixed(self):
        """The float32 product plus 1. A tile passes through one of two slots, and each vector core takes half."""
        size, half = self.tile_m * self.tile_n, self.tile_m // 2
        store = f"""if (t >= 2) {{ wait_flag_dev(1); }}
            {self._fixpipe(f"slots@((blockIdx.x*2 + t % 2)*{size})", self.tile_n)}
            ffts_cross_core_sync(PIPE_FIX, 33)"""
        collect = (
            f"for (u, 0, min(2, ({self.tiles + self.cubes - 1} - blockIdx.x)/{self.cubes})) {{ wait_flag_dev(1); }}"
        )
        gaps = f"({self.tile_n} - columns)"
        epilogue = f"""let first = blockIdx.x % 2*{half}; let mine = max(0, min({half}, rows - first))
            wait_flag_dev(0); wait_flag(PIPE_MTE3, PIPE_MTE2, 0)
            let place = (blockIdx.x/2*2 + t % 2)*{size} + first*{self.tile_n}
            copy_gm_to_ubuf_align_b32(v@0, slots@place, 0, mine, columns*4, 0, 0, {gaps}*4, {gaps}/8)
            ffts_cross_core_sync(PIPE_MTE2, 289); sync(MTE2, V)
            vadds(v@0, v@0, 1f, 1, 1, 1, 8, 8); sync(V, MTE3)
            let out = (top + first)*{self.n} + left
            copy_ubuf_to_gm_align_b32(y@out, v@0, 0, mine, columns*4, 0, 0, {gaps}/8, ({self.n} - columns)*4)
            set_flag(PIPE_MTE3, PIPE_MTE2, 0)"""
        return kernel(
            self.arguments,
            f"""cores({2 * self.cubes})
            // attr [slots] storage_scope = "global"; allocate slots[float32 * {2 * self.cubes * size}]
            if (is_cube_core()) {{ {self._cube_code(store)}; {collect}; }} else {{
              allocate v[float32 * {size // 2}] at 0
              set_mask_count(); set_vector_mask((uint64)0, (uint64){size // 2}); set_flag(PIPE_MTE3, PIPE_MTE2, 0)
              {self._for_tiles("blockIdx.x/2", epilogue)}
              wait_flag(PIPE_MTE3, PIPE_MTE2, 0); set_mask_norm()
            }}""",
        )

    def example(self):
        """Small integers, whose sums are exact in any order: the inputs, and y."""
        rng = np.random.default_rng(self.m)
        x, w = rng.integers(-3, 4, (self.m, self.k)), rng.integers(-3, 4, (self.n, self.k))
        return {"x": x, "w": w if self.w_rows == "n" else w.T}, (x @ w.T).astype(self.result)
