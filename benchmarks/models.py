"""Models such as a user might write, to which nothing was tuned."""

import hvgraph as hv
from hvgraph import ms


def looped(channels: int = 11, side: int | None = 52, noise: float = 0.0) -> hv.Model:
    m = hv.Model("looped", dt=10 * ms, timing="biological", steps=9)
    retina = m.input("retina", size=side, degrees=3, fit="crop")
    cell = hv.relu >> hv.Normalize(0.2) >> hv.LowPass(20 * ms)
    V1 = m.area("V1", cell >> hv.GaussianNoise(noise) if noise else cell)
    V2 = m.area("V2", hv.tanh)
    m.feedforward(retina, V1, hv.Conv(hv.gabors(9, orientations=5, phases=2)))
    m.lateral(V1, V1, hv.GaussianPool(2), into="shunt")
    m.feedforward(V1, V2, hv.MaxPool(3) >> hv.Conv(channels, size=5))
    m.top_down(V2, V1, hv.Conv(10, size=1) >> hv.tanh >> hv.Resize(), into="gain")
    m.readout("choice", V2, hv.GlobalMean() >> hv.Dense(3))
    return m


def chain(areas: int) -> hv.Model:
    """Each area has a loop of its own, and one with the area below."""
    m = hv.Model("chain", steps=5)
    below = m.input("retina", size=11)
    for number in range(areas):
        area = m.area(f"A{number}", hv.tanh)
        m.feedforward(below, area, hv.Conv(5, size=3))
        m.lateral(area, area, 0.1 * hv.Conv(5, size=3))
        if number:
            m.top_down(area, below, 0.1 * hv.Conv(5, size=1), into="gain")
        below = area
    m.readout("choice", below, hv.GlobalMean() >> hv.Dense(3))
    return m


model = looped
