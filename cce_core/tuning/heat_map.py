"""Draws a sweep's latency over two of its settings."""

import io
from importlib import import_module

import numpy as np

from cce_core.errors import Error
from cce_core.tuning.candidates import Array
from cce_core.tuning.sweeps import Sweep

_MAX_TICKS = 16
_FORMATS = ("png", "svg", "pdf")


def check_format(suffix: str) -> None:
    """Refuse before the sweep what `draw_heat_map` could not do after it."""
    try:
        import_module("matplotlib")
    except ImportError:
        raise Error("a heat map needs matplotlib: pip install matplotlib") from None
    if suffix not in _FORMATS:
        raise Error(f"cannot save a heat map as {suffix!r}: end the file's name in .png, .svg or .pdf")


def _two_settings(result: Sweep) -> list[tuple[str, Array]]:
    """The first two that vary, tile sizes before the rest."""
    settings = [(f"tile size of {name}", sizes) for name, sizes in result.tiles.items()]
    settings += result.params.items()
    settings += [("cores", np.ones(result.latency.shape, int) if result.cores is None else result.cores)]
    settings += [("parts", result.parts), ("double buffering", result.double_buffer)]
    return sorted(settings, key=lambda setting: len(np.unique(setting[1])) == 1)[:2]


def draw_heat_map(result: Sweep, title: str, suffix: str) -> bytes:
    """Each cell has the lowest latency over the other settings. Some candidate must be feasible."""
    from matplotlib import colormaps
    from matplotlib.colors import LogNorm
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 6), layout="constrained")
    plot = figure.subplots()
    cells, shape = [], []
    for axis, (label, setting) in zip((plot.yaxis, plot.xaxis), _two_settings(result), strict=True):
        values, positions = np.unique(setting.reshape(-1), return_inverse=True)
        step = -(-len(values) // _MAX_TICKS)
        axis.set_ticks(range(0, len(values), step), [str(value) for value in values[::step]])
        axis.set_label_text(label, parse_math=False)
        cells.append(positions)
        shape.append(len(values))
    lowest = np.full(shape, np.inf)
    np.minimum.at(lowest, tuple(cells), np.maximum(result.latency.reshape(-1), 1))
    colours = colormaps["viridis_r"].with_extremes(bad="0.85")
    image = plot.imshow(np.ma.masked_invalid(lowest), cmap=colours, norm=LogNorm(), origin="lower", aspect="auto")
    row, column = np.unravel_index(lowest.argmin(), lowest.shape)
    plot.plot(column, row, "r*", markersize=14)
    plot.tick_params("x", labelrotation=45)
    plot.set_title(f"{title}: the star is the best, grey is not feasible", parse_math=False)
    figure.colorbar(image, label="latency, in modelled cycles")
    picture = io.BytesIO()
    figure.savefig(picture, format=suffix)
    return picture.getvalue()
