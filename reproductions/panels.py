"""The kinds of panel that several figures have."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from skimage import util


def picture(ax: Any, image: np.ndarray, title: str, cmap: str = "gray", **options: Any) -> None:
    ax.imshow(image, cmap=cmap, **options)
    ax.set(title=title, xticks=[], yticks=[])


def mosaic(filters: np.ndarray) -> np.ndarray:
    """One image of them all, each scaled to its own peak."""
    scaled = filters / np.abs(filters).max((1, 2), keepdims=True)
    return util.montage(scaled, padding_width=1, fill=-1)


def grouped_bars(ax: Any, groups: Iterable[Any], series: Mapping[str, Any], width: float) -> None:
    """Each of the `series` has a height for each of the `groups`."""
    names = list(groups)
    places, middle = np.arange(len(names)), (len(series) - 1) / 2
    for index, (label, heights) in enumerate(series.items()):
        ax.bar(places + width * (index - middle), heights, width, label=label)
    ax.set_xticks(places, names)
