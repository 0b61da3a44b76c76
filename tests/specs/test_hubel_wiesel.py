import numpy as np

import hvgraph as hv


def gratings(orientation, phases, size=64, wavelength=8):
    """Stripes at an angle counter-clockwise from rightward, on a screen whose row 0 is the top."""
    rows, columns = np.mgrid[:size, :size]
    across = columns * np.sin(np.radians(orientation)) + rows * np.cos(np.radians(orientation))
    return 0.5 + 0.4 * np.cos(2 * np.pi * across / wavelength + np.reshape(phases, (-1, 1, 1, 1)))


def test_simple_cells_follow_phase_and_complex_cells_only_orientation():
    net = hv.spec("hubel_wiesel", size=64, orientations=6).build()
    x = gratings(60, np.linspace(0, 2 * np.pi, 16, endpoint=False))
    rec, modulation = net.run(x, record=["V1/simple", "V1/complex"]), {}
    for area, maps in rec.items():
        middle = maps[:, 0, :, maps.shape[3] // 2, maps.shape[4] // 2]
        best = middle.mean(0).argmax()
        assert rec.labels[area]["orientation"][best] == 60
        assert middle[:, np.equal(rec.labels[area]["orientation"], 150)].max() < 0.1 * middle.max()
        mean, first_harmonic = np.abs(np.fft.rfft(middle[:, best]))[:2]
        modulation[area] = 2 * first_harmonic / mean
    assert modulation["V1/simple"] > 1.4 and modulation["V1/complex"] < 0.1
