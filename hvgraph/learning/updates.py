"""Rules, traced for their tensors and compiled into one program that changes the weights."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from hvgraph.compiler import adjoints, moving
from hvgraph.compiler.graph import Graph
from hvgraph.compiler.ops import Moved, OverStimuli, Stage, Stored, Total
from hvgraph.compiler.parameters import Parameters, aligned_zeros
from hvgraph.compiler.plan import Plan, compile_graph
from hvgraph.compiler.rewrite import rewrite
from hvgraph.compiler.schedule import Suspect, Unrolled
from hvgraph.errors import DivergenceError, ModelError
from hvgraph.ir.leaves import Fill, Normal, Past, Poisson, Since, depths_of
from hvgraph.ir.node import Node, ancestry, show
from hvgraph.ir.pointwise import Broadcast, Map, broadcast
from hvgraph.ir.step import Probe, Step, Tensor
from hvgraph.kernels.routine import compiling
from hvgraph.learning.plastic import ACTIVITY
from hvgraph.learning.rule import Binding, Lifetime, Rule, RuleContext, binding, scalar
from hvgraph.learning.store import GRADIENT, keys_of, stored
from hvgraph.learning.synapses import Synapses, first_tick, projections
from hvgraph.model.context import setting, trace_at
from hvgraph.model.ledger import Ledger, Lesion, Site
from hvgraph.model.signal import Signal, Tape, apply, current_tape, maximum, minimum, where
from hvgraph.model.weights import initial_values
from hvgraph.runtime import request
from hvgraph.runtime.engine import Engine, Traffic, slots_of
from hvgraph.runtime.memory import Memory
from hvgraph.runtime.workspace import Control


def _constrained(w: Signal, tensor: Tensor) -> Signal:
    match tensor.constraint:
        case "symmetric":
            return 0.5 * (w + apply(Moved(w.dims, moving.exchanged), w))
        case "positive":
            return maximum(w, 0)
        case "negative":
            return minimum(w, 0)
        case "unit_norm":
            norm = adjoints.summed_to(w * w, (w.channels if len(tensor.shape) > 1 else 1, 1, 1))
            return w * where(norm, norm**-0.5, 1)
    return w


def _terms(root: Node) -> list[Node]:
    """What it is made of unit by unit."""
    return ancestry([root], lambda x: x.inputs if isinstance(x.op, Map | Broadcast) else ())


class Updates:
    """`probes` holds what the rules read of the network, and `state` their own arrays."""

    def __init__(
        self, step: Step, rules: Mapping[str, Rule], clip: float | None, dtype: np.dtype
    ) -> None:
        self.step, self.dtype = step, dtype
        self.probes: dict[str, Probe] = {}
        self._tape, self._ledger = Tape(), Ledger(step.dt, Lesion(), {})
        self._lifetimes: dict[str, Lifetime] = {}
        self._new: dict[str, Node] = {}
        self._plans: dict[int, Plan] = {}
        with setting(current_tape, self._tape):
            scale = self._clipping(rules, clip)
            for name, rule in rules.items():
                for key in keys_of(name, step.tensors[name]):
                    self._tape.area = key
                    self._new[key] = self._updated(name, key, rule, scale).node
        if any(tensor.role != "fixed" for tensor in self._ledger.tensors.values()):
            raise ModelError("A rule has no weights of its own to learn. Use `c.state`.")
        self._nodes = ancestry([*self._new.values(), *self._ledger.memory.values()])
        self._depths = depths_of(self._nodes)
        self._per_stimulus = {name for name in self._depths if self._differs(name)}
        self.state = {
            self._remembered(name, delay).name: aligned_zeros(self._ledger.memory[name].size, dtype)
            for name, depth in self._depths.items()
            for delay in range(1, depth + 1)
        }
        self.noisy = any(isinstance(node.op, Normal | Poisson) for node in self._nodes)
        self.in_sequence = any(self._lifetimes[name] != "trial" for name in self._per_stimulus)

    def _leaf(self, key: str, tensor: Tensor) -> Signal:
        return adjoints.signal(Node(stored(key, tensor, Stage.SHARED), owner=self._tape.area))

    def _clipping(self, rules: Mapping[str, Rule], clip: float | None) -> Any:
        if clip is None:
            return 1
        tensors = {name: self.step.tensors[name] for name, r in rules.items() if r.needs_gradient}
        leaves = [self._leaf(GRADIENT + k, t) for n, t in tensors.items() for k in keys_of(n, t)]
        squares = sum(adjoints.summed_to(g * g, (1, 1, 1)) for g in leaves)
        return minimum(clip / (squares**0.5 + 1e-6), 1)

    def _activity(self, name: str, probe: Probe) -> Signal:
        self.probes[name] = probe
        leaf = Node(Stored(probe.node.shape, ACTIVITY + name, Stage.EACH))  # type: ignore[arg-type]
        return Signal(leaf, probe.vector, probe.labels, probe.field)

    def _area(self, area: Any) -> Signal:
        name = request.one_name(area, self.step)
        return self._activity(name, self.step.probes[name])

    def _inside(self, name: str, node: Node) -> Signal:
        """A value within an edge or a cell."""
        known = next((n for n, p in self.step.probes.items() if p.node is node), None)
        if known is not None:
            return self._area(known)
        if start := first_tick(node):
            node = Node(Since(start), [node, Node(Fill(node.shape, 0.0))], node.owner)  # type: ignore[arg-type]
        return self._activity(name, Probe(node, node.owner, node.pixels == 1, {}, None))

    def _updated(self, name: str, key: str, rule: Rule, scale: Any) -> Signal:
        tensor = self.step.tensors[name]
        weight, uses = self._leaf(key, tensor), projections(self.step, name) * rule.is_local
        if rule.is_local and tensor.ticks:
            raise ModelError(f"{name} has weights for each tick, which no local rule can change.")
        changes = []
        use: Any
        for number, use in enumerate(uses or [None]):
            site = Site(self._ledger, f"{key} {number}", key)
            values = {
                "weight": lambda: weight,
                "gradient": lambda: self._leaf(GRADIENT + key, tensor) * scale,
                "reward": lambda: scalar("reward", Stage.EACH),
                "post": lambda: self._area(
                    rule.post or (use or self.step.readers_of_weights[name][0]).owner  # noqa: B023
                ),
                "pre": lambda: self._inside(f"{site.name} pre", use.inputs[0]),  # noqa: B023
                "drive": lambda: self._inside(f"{site.name} drive", use),  # noqa: B023
            }
            bound = Binding(use and Synapses(use, tensor), self._area)
            with setting(binding, bound):
                given = [values[argument]() for argument in rule.arguments]
                change = trace_at(site, rule.equations, *given, context=RuleContext)
            lasts: Lifetime = "trial" if rule.each == "tick" else "training"
            new = self._ledger.memory.keys() - self._lifetimes
            self._lifetimes |= dict.fromkeys(new, lasts) | bound.lifetimes
            pre = dict(zip(rule.arguments, given, strict=True)).get("pre")
            if pre is not None and pre.channels > 1 and pre.node in _terms(change.node):
                raise ModelError(
                    "`pre` reaches the weights through `c.outer(post, pre)`, and not as a factor.",
                    rule.equations.where,
                )
            if broadcast(change.dims, weight.dims) != weight.dims:
                raise ModelError(
                    f"The rule changes {name}, which it sees as {show(weight.dims)}, by "
                    f"{show(change.dims)}. `c.outer(post, pre)` has the shape of the weights.",
                    rule.equations.where,
                )
            changes.append(self._averaged(change))
        return _constrained(weight + scalar("factor") * reduce(Signal.__add__, changes), tensor)

    def _reads_a_stimulus(self, root: Node) -> bool:
        def parents(node: Node) -> Any:
            if isinstance(node.op, Past):
                return [self._ledger.memory[node.op.name]]
            return () if isinstance(node.op, OverStimuli) else node.inputs

        ops = (node.op for node in ancestry([root], parents))
        return any(
            isinstance(op, Normal | Poisson) or (isinstance(op, Stored) and op.stage == Stage.EACH)
            for op in ops
        )

    def _differs(self, state: str) -> bool:
        return self._reads_a_stimulus(self._ledger.memory[state])

    def _averaged(self, change: Signal) -> Signal:
        if not self._reads_a_stimulus(change.node):
            return change
        return apply(Total(change.dims), change) / scalar("stimuli")

    def _remembered(self, name: str, delay: int) -> Stored:
        stage = Stage.EACH if name in self._per_stimulus else Stage.SHARED
        return Stored(self._ledger.memory[name].shape, f":rule:{name}:{delay}", stage)  # type: ignore[arg-type]

    def _instance(self, graph: Graph, node: Node, inputs: list[Node]) -> Node:
        match op := node.op:
            case Past(name=name, delay=delay):
                return graph.add(self._remembered(name, delay))
            case Since(age):
                lifetime = self._lifetimes[node.inputs[0].op.name]  # type: ignore[attr-defined]
                if lifetime == "training" and inputs[1] is graph.number(0, node.shape):
                    return inputs[0]  # Its array starts as zeros.
                acts = graph.add(Stored((1, 1, 1), f":acts in {lifetime}", Stage.SHARED))
                return graph.map(
                    "where", graph.map("greater", acts, graph.number(age - 0.5)), *inputs
                )
        return graph.add(op, *inputs)

    def _compile(self, count: int, threads: int) -> Plan:
        unrolled = Unrolled(graph := Graph(), [Suspect("", 0)], [])
        became: dict[Node, Node] = {}
        for node in self._nodes:
            graph.owner = node.owner
            became[node] = self._instance(graph, node, [became[x] for x in node.inputs])
        kept = {}
        for name, depth in self._depths.items():
            values = [became[self._ledger.memory[name]]]
            values += [graph.add(self._remembered(name, delay)) for delay in range(1, depth)]
            for delay, value in enumerate(values, start=1):
                # A copy, or another sink might overwrite it first.
                copied = isinstance(value.op, Stored)
                kept[self._remembered(name, delay)] = (
                    graph.intern(Map("maximum"), value, value) if copied else value
                )
        for op, value in kept.items():
            unrolled.sink("store" if op.stage == Stage.EACH else "share", op.name, 0, value, None)
            size = math.prod(op.dims) * (count if op.stage == Stage.EACH else 1)
            if size > len(self.state[op.name]):  # It is for each stimulus, and lasts only a trial.
                self.state[op.name] = aligned_zeros(size, self.dtype)
        for key, node in self._new.items():
            unrolled.sink("share", key, 0, became[node], Suspect(key, 0))
        tensors, inits = self._ledger.tensors, self._ledger.inits
        fixed = {name: initial_values(name, t, inits[name], 0) for name, t in tensors.items()}
        parameters = Parameters(fixed, self._tape.constants, self.dtype)
        graph = rewrite(graph, parameters, count, set(), False)
        return compile_graph(replace(unrolled, graph=graph), parameters, count, threads, {})

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        for name, own in self.state.items():
            count = min(len(own), len(arrays[name]))
            own[:count] = arrays[name][:count]

    def apply(
        self,
        engine: Engine,
        count: int,
        given: Mapping[str, np.ndarray],
        memory: Memory,
        control: Control,
    ) -> None:
        """`given` holds the activity, the gradients and the scalars, and `memory` the clocks."""
        if count not in self._plans:
            with compiling:
                self._plans[count] = self._compile(count, control.threads)
        plan = self._plans[count]
        arrays = engine.stored | self.state | dict(given)
        engine.set_up(plan, arrays, control)
        slots = slots_of(plan.program, Traffic({}, {}, memory, 0, 0, (), arrays))
        flags = engine.workspaces.execute(plan.program, slots, control)
        engine.revision += 1
        if flags:
            raise DivergenceError(
                f"Its rule has left {plan.suspects[flags[0]].name} not finite. Lower the rate."
            )
