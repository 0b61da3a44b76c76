"""The horizontal gated recurrent unit (Linsley, Kim, Veerabadran, Windolf & Serre 2018, NeurIPS).

Fidelity: published. The equations are those of the authors' TensorFlow release, with its option
of a zero initial state. The Gabors that the drive starts from and the first values of the gains
are ours. It comes untrained. There are two channels for each of the `orientations`, and one more.
A `stride` above 1 is ours, and makes the map smaller.
"""

import numpy as np

import hvgraph as hv


def gate_bias(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return -np.log(rng.uniform(1, 7, shape))


@hv.cell
def hgru(c: hv.Context, x: hv.Signal, *, size: int, steps: int) -> hv.Signal:
    k = x.channels
    h = c.state("h", like=x, kind="lateral")
    w = hv.Conv(k, size=size, weights=hv.Weights(constraint="symmetric"), name="W")
    gains = {"alpha": 0.1, "mu": 1.0, "gamma": 1.0, "kappa": 0.5, "omega": 0.5}
    alpha, mu, gamma, kappa, omega = (c.param(name, k, init=value) for name, value in gains.items())
    b1 = c.param("b1", k, init=gate_bias)
    b2 = c.param("b2", k, init=lambda rng, shape: -gate_bias(rng, shape))

    g1 = hv.sigmoid(hv.Conv(k, size=1, name="U1")(h) + b1)
    s = c.expose("suppressed", hv.tanh(x - (alpha * h + mu) * w(g1 * h)))
    g2 = hv.sigmoid(hv.Conv(k, size=1, name="U2")(s) + b2)
    c2 = gamma * w(s)
    candidate = hv.tanh(kappa * (s + c2) + omega * s * c2)
    h.next = c.param("eta", init=1.0, per_tick=steps) * (g2 * h + (1 - g2) * candidate)
    return h.next


def model(
    *, steps: int = 8, size: int = 15, orientations: int = 12, stride: int = 1, classes: int = 2
) -> hv.Model:
    m = hv.Model("hGRU", steps=steps)
    retina = m.input("retina", channels=1, size=150, fit="stretch", blank=0.0, bounded=True)
    v1 = m.area("V1", hgru(size=size, steps=steps))
    oriented = hv.gabors(7, orientations=orientations, phases=2, wavelength=4)
    filters = np.concatenate([oriented, hv.center_surround(7, polarity="on")])
    drive = hv.Conv(filters, stride=stride, weights=hv.Weights(), bias=True)
    m.feedforward(retina, v1, drive >> hv.square)
    evidence = hv.BatchNorm() >> hv.Conv(2, size=1) >> hv.GlobalMax()
    m.readout("logits", v1, evidence >> hv.BatchNorm() >> hv.Dense(classes))
    return m
