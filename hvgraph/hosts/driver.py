"""`Driver`: one simulation, as a host's loop wants it."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from hvgraph.errors import InputError, suggest
from hvgraph.hosts.clock import tick_length
from hvgraph.runtime.network import Network, require_network
from hvgraph.runtime.presentation import blank, present, size_shown
from hvgraph.runtime.request import by_source
from hvgraph.units import Amount, Quantity

_FIRST = np.zeros(1, int)


class Driver:
    """Plays one stimulus, still or in time, to some sources, and takes the rest from the host.

    `tick`, such as `10 * hv.ms`, times movies and sequences if the model has no `dt`. `sim` is the
    `Simulation` of one member, and `live` names the sources that are left to the host.
    """

    def __init__(
        self,
        net: Network,
        stimulus: Any = None,
        *,
        tick: Quantity | None = None,
        record: Any = None,
        warmup: Amount = 0,
        seed: int = 0,
        noise: bool = True,
    ) -> None:
        require_network(net)
        inlets = net.step.inlets
        dt = net.step.dt if tick is None else tick_length(net.step.dt, tick)
        partly = stimulus is None or isinstance(stimulus, Mapping)
        given = (stimulus or {}) if partly else by_source(stimulus, net.step)
        for name in given.keys() - inlets.keys():
            raise InputError(f"The model has no source {name!r}. {suggest(name, inlets)}")
        self._shown = {name: present(v, inlets[name], name, dt) for name, v in given.items()}
        for name, shown in self._shown.items():
            if len(shown.names) > 1:
                raise InputError(
                    f"A host shows one stimulus, and {name} got {len(shown.names)}. "
                    "To show several in turn, make them a `hv.Movie` or a `hv.Sequence`."
                )
        if net.takes_any_size and (size := size_shown(self._shown, net.step, 0)):
            net = net.at_size(size)
        self.sim = net.start(record=record, warmup=warmup, seed=seed, noise=noise)
        self.inlets = net.step.inlets
        self.live = [name for name in inlets if name not in given]
        self.shapes = {name: net.step.probes[name].shape for name in self.sim.record}
        self._keys: dict[str, Hashable] = dict.fromkeys(given)
        self._frames: dict[str, Any] = dict.fromkeys(given, blank)

    def step(self, live: Any = None) -> dict[str, np.ndarray]:
        """Take one tick. `live` is a dict by source, or the only one's value, flat or in shape.

        The results are new arrays, with no axis of stimuli.
        """
        dtype, tick = self.sim.network.dtype, self.sim.tick_of(0)
        for name, shown in self._shown.items():
            if (key := shown.key(tick)) != self._keys[name]:
                inlet = self.inlets[name]
                frame = shown.load(tick, _FIRST, inlet, dtype).reshape(1, *inlet.shape)
                self._keys[name], self._frames[name] = key, blank if key is None else frame
        if live is not None and not isinstance(live, Mapping):
            if len(self.live) != 1:
                raise InputError(f"Give the host's values as a dict, with keys from {self.live}.")
            live = {self.live[0]: live}
        frames = self._frames.copy()
        for name, value in live.items() if live else ():
            frames[name] = self._as_frame(name, np.asarray(value), dtype)
        return {name: values[0] for name, values in self.sim.step(frames).items()}

    def _as_frame(self, name: str, value: np.ndarray, dtype: np.dtype) -> Any:
        if name not in self.live:
            raise InputError(f"The host has no source {name!r} to feed. {suggest(name, self.live)}")
        inlet = self.inlets[name]
        fitting = value.ndim < 2 and value.size == math.prod(inlet.shape)
        if (fitting or value.shape == inlet.shape) and (value.dtype.kind == "f" or not inlet.image):
            return np.ascontiguousarray(value, dtype).reshape(1, *inlet.shape)
        return [value] if inlet.image else value
