"""The kernels whose times the makers publish, written as instructions, with their tilings and UB addresses."""

from cce_core import Kernel
from tests.cube_programs import on_chip
from tests.shorthand import kernel

BANK = 65536
_LONGEST_TILE_BYTES = 32768
_RELEASES = ("flag(PIPE_V, PIPE_MTE2, {})", "flag(PIPE_MTE3, PIPE_V, {})")


def _places(tile: int, slots: int, avoids_conflicts: bool) -> list[str]:
    if avoids_conflicts:
        return [f"i % 2*{BANK}", f"i % 2*{BANK} + {2 * tile}", f"i % 2*{_LONGEST_TILE_BYTES} + {2 * BANK}"]
    return [f"i % {slots}*{3 * _LONGEST_TILE_BYTES} + {index * _LONGEST_TILE_BYTES}" for index in range(3)]


def tiled_add(size: int, cores: int, tile: int, slots: int, scalar: bool = False, apart: bool = False) -> Kernel:
    """z = x + y in float16. Each core takes an equal share, with `slots` tiles in flight."""
    share = -(-size // (cores * 256)) * 256
    fill, drain = (
        ";".join(f"{verb}_{flag.format(slot)}" for flag in _RELEASES for slot in range(slots))
        for verb in ("set", "wait")
    )
    inputs_free, output_free = (flag.format(f"i % {slots}") for flag in _RELEASES)
    loaded, added = (f"flag(PIPE_{pipes}, i % {slots})" for pipes in ("MTE2, PIPE_V", "V, PIPE_MTE3"))
    places = zip("abc", _places(tile, slots, apart), strict=True)
    buffers = ";".join(f"allocate {name}[float16 * {tile}] at {place}" for name, place in places)
    add = "set_vector_mask((uint64)0, uint64(count)); vadd(c@0, a@0, b@0, 1, 1, 1, 1, 8, 8, 8)"
    if scalar:
        add = "sync(V, S); for (j, 0, count) {c[j] = float16(float32(a[j]) + float32(b[j])); }; sync(S, V)"
    body = f"""cores({cores})
        let mine = max(0, min({share}, {size} - blockIdx.x*{share}))
        set_mask_count(); {fill}
        for (i, 0, (mine + {tile - 1})/{tile}) {{
          let start = blockIdx.x*{share} + i*{tile}
          let count = min({tile}, mine - i*{tile})
          {buffers}; wait_{inputs_free}
          copy_gm_to_ubuf_align_b16(a@0, x@start, 0, 1, count*2, 0, 0, 0, 0)
          copy_gm_to_ubuf_align_b16(b@0, y@start, 0, 1, count*2, 0, 0, 0, 0)
          set_{loaded}; wait_{loaded}; wait_{output_free}; {add}; set_{inputs_free}; set_{added}; wait_{added}
          copy_ubuf_to_gm_align_b16(z@start, c@0, 0, 1, count*2, 0, 0, 0, 0); set_{output_free}
        }}
        {drain}; set_mask_norm()"""
    return kernel("; ".join(f"{name}: float16[{size}]" for name in "xyz"), body)


def tiled_read(rows: int, columns: int, tile_rows: int, tile_columns: int, cores: int) -> Kernel:
    """Reads a float16 matrix once. Nothing waits for a tile, so the transfers stream."""
    share = rows // cores
    body = f"""cores({cores})
        allocate a[float16 * {tile_rows * tile_columns}] at 0
        for (i, 0, {share // tile_rows}) {{
          for (j, 0, {-(-columns // tile_columns)}) {{
            let start = (blockIdx.x*{share} + i*{tile_rows})*{columns} + j*{tile_columns}
            let count = min({tile_columns}, {columns} - j*{tile_columns})
            copy_gm_to_ubuf_align_b16(a@0, x@start, 0, {tile_rows}, count*2, 0, 0, ({columns} - count)*2, 0)
          }}
        }}
        pipe_barrier(PIPE_ALL)"""
    return kernel(f"x: float16[{rows * columns}]", body)


def tiled_read_to_l1(rows: int, columns: int, tile_rows: int, tile_columns: int, cores: int) -> Kernel:
    """The same on cubes, from ND to NZ."""
    share = rows // cores
    body = f"""cores({cores}); {on_chip("a", "L1", "float16", tile_rows * tile_columns, 0)}
        for (i, 0, {share // tile_rows}) {{
          for (j, 0, {-(-columns // tile_columns)}) {{
            let start = (blockIdx.x*{share} + i*{tile_rows})*{columns} + j*{tile_columns}
            let count = min({tile_columns}, {columns} - j*{tile_columns})
            copy_gm_to_cbuf_multi_nd2nz_b16(a@0, x@start, 0, 1, {tile_rows}, count, 0, {columns}, {tile_rows}, 1, 0)
          }}
        }}
        pipe_barrier(PIPE_ALL)"""
    return kernel(f"x: float16[{rows * columns}]", body)


def one_cube_transfer(path: str, size: int) -> Kernel:
    call = {
        "GM_TO_L1": f"copy_gm_to_cbuf(L1@0, x@0, 0, 1, {size // 32}, 0, 0)",
        "L1_TO_L0A": f"load_cbuf_to_ca(L0A@0, L1@0, 0, {size // 512}, 1, 0)",
        "L1_TO_L0B": f"load_cbuf_to_cb(L0B@0, L1@0, 0, {size // 512}, 1, 0)",
        "L0C_TO_GM": f"copy_matrix_cc_to_gm(x@0, L0C@0, 0, 16, {size // 64}, 1, 16, 0, NoQuant, 0, 0, 0)",
    }[path]
    buffers = ";".join(on_chip(scope, scope, "float32", size // 4) for scope in ("L1", "L0A", "L0B", "L0C"))
    return kernel(f"x: float32[{size // 4}]", f"{buffers}; {call}")


def one_transfer(path: str, size: int) -> Kernel:
    """`path` is GM_TO_UB, UB_TO_GM or UB_TO_UB."""
    call = {
        "GM_TO_UB": "copy_gm_to_ubuf(a@0, x@0",
        "UB_TO_GM": "copy_ubuf_to_gm(x@0, a@0",
        "UB_TO_UB": "copy_ubuf_to_ubuf(a@0, a@0",
    }[path]
    return kernel(f"x: int8[{size}]", f"allocate a[int8 * {size}]; {call}, 0, 1, {size // 32}, 0, 0)")


def one_cast() -> Kernel:
    """Of a single element, so that nearly all its time is launch and latency."""
    body = """allocate a[float32 * 64] at 0; allocate b[float16 * 64] at 512
        copy_gm_to_ubuf_align_b32(a@0, x@0, 0, 1, 4, 0, 0, 0, 0); sync(MTE2, V)
        lanes(1); vconv_f322f16(b@0, a@0, 1, 1, 1, 4, 8); sync(V, MTE3)
        copy_ubuf_to_gm_align_b16(z@0, b@0, 0, 1, 2, 0, 0, 0, 0)"""
    return kernel("x: float32[1]; z: float16[1]", body)


def placed_add(first: int, second: int, result: int, block_stride: int = 1, repeat_stride: int = 8) -> Kernel:
    """64 repeats of a float32 vadd at these addresses. The strides are those of the first source."""
    places = {"a": first, "b": second, "c": result}
    buffers = ";".join(f"allocate {name}[float32 * 4096] at {place}" for name, place in places.items())
    return kernel("x: float32[1]", f"{buffers}; vadd(c@0, a@0, b@0, 64, 1, {block_stride}, 1, 8, {repeat_stride}, 8)")
