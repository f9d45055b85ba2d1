"""Prints the kernel after each pass, with the time that the pass took."""

import cce_core as cce

SOURCE = """\
// arg x: float16[200]
// arg y: float16[200]
allocate t_local_UB[float16 * 200]
for (i, 0, 200) {
  t_local_UB[i] = x[i]
  if ((i < 50)) {
    t_local_UB[i] = 0h
  }
  y[i] = t_local_UB[i]
}
"""


def show(name: str, kernel: cce.Kernel, seconds: float) -> None:
    print(f"==== after {name} ({seconds * 1e6:.0f} us)\n{kernel}")


cce.lower(cce.parse(SOURCE), trace=show)
