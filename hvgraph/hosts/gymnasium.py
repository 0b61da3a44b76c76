"""Gymnasium: an environment whose agent sees through a network."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hvgraph.errors import InputError, import_extra
from hvgraph.io.stills import read_stills
from hvgraph.ir.step import Inlet
from hvgraph.runtime import request
from hvgraph.runtime.network import Network, require_network
from hvgraph.units import Amount

gym: Any = import_extra("gymnasium", "gymnasium", "This adapter")


def _white(box: Any) -> float | None:
    """What to divide a picture by, or None if its type says what white is as it does in `run`."""
    high = float(box.high.max())
    if box.dtype.kind not in "iu":
        return high if (box.high == 255).all() else None
    usual = box.dtype.kind == "u" and high == np.iinfo(box.dtype).max
    return high if high > 0 and box.is_bounded("above") and not usual else None


class Perceive(gym.ObservationWrapper, gym.utils.RecordConstructorArgs):
    """Shows each observation for `frame`, in ticks or ms, and gives the last response instead.

    By default `frame` is the model's `steps`, or else just long enough to reach the recorded areas.
    The observation is a picture, or a dict with the model's sources among its keys. Several
    recorded areas give a dict. Episode `n` after `reset(seed=s)` has the noise of
    `run(seed=s, ids=[n])`.
    """

    def __init__(
        self,
        env: Any,
        net: Network,
        *,
        record: Any = None,
        frame: Amount | None = None,
        warmup: Amount = 0,
        noise: bool = True,
    ) -> None:
        require_network(net)
        if isinstance(env, gym.vector.VectorEnv):
            raise InputError(
                "`Perceive` takes one environment. Wrap each sub-environment, as in "
                "`gymnasium.make_vec(id, n, wrappers=[lambda env: Perceive(env, net)])`."
            )
        options = {"record": record, "warmup": warmup, "noise": noise}
        gym.utils.RecordConstructorArgs.__init__(self, net=net, frame=frame, **options)
        gym.ObservationWrapper.__init__(self, env)
        space = env.observation_space
        self._keyed = isinstance(space, gym.spaces.Dict)
        given = {k: v for k, v in space.items() if k in net.step.inlets} if self._keyed else space
        spaces = request.by_source(given, net.step)
        self._whites = {}
        for source, box in spaces.items():
            inlet = net.step.inlets[source]
            if not isinstance(box, gym.spaces.Box) or (
                inlet.image and len(box.shape) not in (2, 3)
            ):
                raise InputError(
                    f"{source} cannot take observations of {box}. To see what an environment "
                    "renders, wrap it in `gymnasium.wrappers.AddRenderObservation` first."
                )
            self._whites[source] = _white(box) if inlet.image else None
            if inlet.image:
                net = net.at_size(read_stills([box.low], inlet, source).size(0))
        self._net, self._options = net, options
        self._sim, self._episode = net.start(**options), 0
        self._seed: int | None = None
        if frame is None:
            arrivals = (net.step.latencies(frozenset([source])) for source in spaces)
            latest = max((at.get(n, 0) for at in arrivals for n in self._sim.record), default=0)
            frame = max(latest + 1, net.step.steps or 0)
        self._ticks = request.tick_count(frame, net.step, "frame", 1)
        boxes = {
            name: gym.spaces.Box(-np.inf, np.inf, net.step.probes[name].shape, net.dtype)
            for name in self._sim.record
        }
        self._only = self._sim.record[0] if len(boxes) == 1 else None
        self.observation_space = boxes[self._only] if self._only else gym.spaces.Dict(boxes)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sim": self._sim.snapshot()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._sim = self._net.start(**self._options)
        self._sim.restore(state["_sim"])

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is not None or self._seed is None:
            self._seed, self._episode = (self.np_random_seed if seed is None else seed) % 2**63, 0
            self._sim = self._net.start(seed=self._seed, **self._options)
        else:
            self._episode += 1
            self._sim.reset(ids=[self._episode])
        return self.observation(observation), info

    def _frame(self, source: str, inlet: Inlet, value: np.ndarray) -> np.ndarray:
        white = self._whites[source]
        given = [value if white is None else value / white] if inlet.image else value
        frame = read_stills(given, inlet, source).load(np.zeros(1, int), inlet, self._net.dtype)
        return frame.reshape(1, *inlet.shape)

    def observation(self, observation: Any) -> Any:
        given: Mapping[str, Any] = (
            observation if self._keyed else dict.fromkeys(self._whites, observation)
        )
        inlets = self._net.step.inlets
        frames = {name: self._frame(name, inlets[name], given[name]) for name in self._whites}
        for _ in range(self._ticks):
            out = self._sim.step(frames)
        return (
            out[self._only][0]
            if self._only
            else {name: out[name][0] for name in self.observation_space}
        )
