"""The uses of a tensor in projections, as a local rule sees them."""

from dataclasses import dataclass
from typing import Any

from hvgraph.compiler import adjoints, moving
from hvgraph.compiler.ops import Stage, Total
from hvgraph.errors import ModelError
from hvgraph.ir.leaves import Past, Since, Weight
from hvgraph.ir.node import Node, ancestry, show
from hvgraph.ir.pointwise import broadcast
from hvgraph.ir.selection import Sparse
from hvgraph.ir.step import Step, Tensor
from hvgraph.ir.windows import Conv, ConvTranspose, Distance
from hvgraph.learning.store import stored, view_of
from hvgraph.model.signal import Signal, apply


def projections(step: Step, name: str) -> list[Node]:
    """The nodes that filter with this tensor. A way back that is tied to a way up is left out."""
    uses = [
        node
        for node in step.readers_of_weights[name]
        if isinstance(node.op, Conv | ConvTranspose | Distance | Sparse)
        and isinstance(node.inputs[1].op, Weight)
        and node.inputs[1].op.name == name
    ]
    return [node for node in uses if not isinstance(node.op, ConvTranspose)] or uses


def first_tick(node: Node) -> int:
    """Inside a delayed edge, a value means nothing until the delay has passed."""
    own = ancestry([node], lambda each: () if isinstance(each.op, Since) else each.inputs)
    return max((each.op.delay for each in own if isinstance(each.op, Past)), default=0)


@dataclass(frozen=True)
class Synapses:
    node: Node
    tensor: Tensor

    @property
    def _weight(self) -> Any:
        return self.node.inputs[1].op

    @property
    def places(self) -> int:
        if isinstance(self.node.op, Sparse):
            return 1
        return (
            self.node.inputs[0] if isinstance(self.node.op, ConvTranspose) else self.node
        ).pixels

    def _fitted(self, x: Signal, like: Node, what: str) -> Signal:
        if broadcast(x.dims, like.shape) != like.shape:
            raise ModelError(
                f"The {what}synaptic units of {self._weight.name} are {show(like.shape)}, and the "
                f"rule's are {show(x.dims)}."
                + (' Name others, as in `post="V1:drive"`.' if what == "post" else "")
            )
        return x.stretched(like.shape)

    def outer(self, post: Signal, pre: Signal) -> Signal:
        """Summed over the stimuli, and flattened as the tensor is."""
        (x, w), op = self.node.inputs, self.node.op
        errors, seen = self._fitted(post, self.node, "post"), self._fitted(pre, x, "pre")
        uniform = pre.node.size == 1  # Then a border counts as the map does.
        if isinstance(op, Sparse):
            read = pre if uniform else apply(moving.afferents_of(op, w.shape), seen)
            each = errors.reshape(*w.shape[:2], 1) * read
            total = apply(Total(each.dims), each).stretched(w.shape)
        elif isinstance(op, ConvTranspose):
            conv, read = adjoints.undoing(op, errors)
            total = adjoints.of_filters(conv, w.shape, read, seen)
        elif uniform:
            sums = adjoints.summed_to(errors * pre, (errors.channels, 1, 1))
            total = apply(Total(sums.dims), sums).stretched(moving.flat_dims(w.shape))
        else:
            conv, read = adjoints.with_zero_border(op, seen)  # type: ignore[arg-type]
            total = adjoints.of_filters(conv, w.shape, read, errors)
        view = view_of(self._weight, self.tensor)
        return adjoints.of_move(view, total, moving.flat_dims(self.tensor.shape))

    def back(self, post: Signal) -> Signal:
        flat = Node(stored(self._weight.name, self.tensor, Stage.SETUP))
        w = adjoints.signal(Node(view_of(self._weight, self.tensor), [flat]))
        g = self._fitted(post, self.node, "post")
        return adjoints.of_projection(self.node.op, g, w, self.node.inputs[0].shape)
