"""Asked only to rebuild patches of photographs from few active units, random filters become
oriented and localized, like simple cells. Noise with the same spectra does not make them so. The
code that lateral inhibition settles on is the one that a Lasso solver finds. A second layer joins
filters of like orientation.
"""

from typing import Any

import numpy as np
from sklearn.linear_model import Lasso

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions.panels import mosaic, picture
from hvgraph.reproductions.photographs import PHOTOGRAPHS, in_gray, pieces

THRESHOLD, BATCH = 0.3, 100


def scrambled(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    phases = np.angle(np.fft.rfft2(rng.random(image.shape)))
    return np.fft.irfft2(np.abs(np.fft.rfft2(image)) * np.exp(1j * phases), image.shape)


def patches(net: hv.Network, images: Any, count: int, rng: np.random.Generator) -> np.ndarray:
    """As in the paper, each image is scaled to a variance of 0.1 once it is whitened."""
    cut, size = [], net.step.inlets["retina"].dims[1:]
    for image in images:
        chosen = pieces(image.astype(np.float32), size, count // len(images), rng)
        whitened = net.run(chosen[:500], record="LGN", steps=1)["LGN"]
        cut.append(chosen * (0.1**0.5 / whitened.std()))
    return rng.permutation(np.concatenate(cut))


def rising_and_falling(done: float) -> float:
    """Large first steps would make the filters so alike that their inhibition overshoots."""
    return min(8 * done, 1 - done)


def learned(net: hv.Network, shown: np.ndarray, area: str) -> hv.Network:
    rule = {f"{area}.weight": hv.rules.dictionary(rate=10.0)}
    return hv.train(net, shown, rule=rule, batch=BATCH, schedule=rising_and_falling).network


def orientations(filters: np.ndarray) -> np.ndarray:
    """The mean of exp(2i * angle) over each one's power: of length 1 for a grating."""
    power = np.abs(np.fft.fft2(filters, (32, 32))) ** 2
    angle = np.arctan2(*np.meshgrid(*[np.fft.fftfreq(32)] * 2))
    return (power * np.exp(2j * angle)).sum((1, 2)) / power.sum((1, 2))


def coverage(filters: np.ndarray) -> np.ndarray:
    """The area of the ellipse of each one's energy, over that of an evenly filled patch."""
    places = np.indices(filters.shape[1:]).reshape(2, -1)
    spreads = [np.cov(places, aweights=each.ravel() ** 2, bias=True) for each in filters]
    return np.sqrt(np.linalg.det(spreads) / np.linalg.det(np.cov(places, bias=True)))


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    rng = np.random.default_rng(seed)
    patch, count = (10, 18_000) if quick else (12, 90_000)
    m = hv.spec(
        "sparse_coding", patch=patch, units=patch**2, threshold=THRESHOLD, steps=30, v2=True
    )
    first = m.without(areas="V2")
    naive = first.build(seed=seed, threads=1)  # A batch is too little work to share.
    images = [in_gray(name) for name in PHOTOGRAPHS]
    shown = patches(naive, images, count, rng)
    noise = patches(naive, [scrambled(image, rng) for image in images], count, rng)
    net, control = learned(naive, shown, "V1"), learned(naive, noise, "V1")
    filters, from_noise = (each.weights["V1.weight"][:, 0] for each in (net, control))

    tests = patches(net, images, 30, rng)
    whitened = net.run(tests, record="LGN", steps=1)["LGN"].reshape(len(tests), -1).astype(float)
    solver = Lasso(THRESHOLD / patch**2, fit_intercept=False, tol=1e-9, max_iter=100_000)
    best = solver.fit(filters.reshape(len(filters), -1).T.astype(float), whitened.T).coef_
    settled, unopposed = (
        each.run(tests, record="V1", steps=1000, at=-1)["V1"].reshape(best.shape)
        for each in (net, first.without(kind="lateral").build(weights=net.weights, threads=1))
    )

    def error(code: np.ndarray) -> float:
        return float(np.linalg.norm(code - best) / np.linalg.norm(best))

    stacked = m.build(seed=seed, threads=1).with_weights(net.weights)
    directions = np.exp(1j * np.angle(orientations(filters)))

    def alignment(both: hv.Network) -> float:
        strongest = directions[np.argsort(-np.abs(both.weights["V2.weight"][:, :, 0, 0]))[:, :4]]
        return float(np.mean((strongest[:, 1:] / strongest[:, :1]).real))

    joined = learned(stacked, shown[: count // 6], "V2")

    natural, unnatural, inference = figure.subplots(1, 3)
    for ax, each, source in ((natural, filters, "photographs"), (unnatural, from_noise, "noise")):
        picture(ax, mosaic(each), f"from {source}", vmin=-1, vmax=1)
    inference.plot(best.ravel(), unopposed.ravel(), "C1.", markersize=2, label="lateral edges cut")
    inference.plot(best.ravel(), settled.ravel(), "C0.", markersize=2, label="intact")
    inference.set(xlabel="Lasso's coefficient", ylabel="response")
    inference.legend(frameon=False, fontsize="small", markerscale=4)
    return [
        Finding(
            "median concentration of a filter's power at one orientation, from 0 to 1",
            paper="oriented",
            ours=np.median(np.abs(orientations(filters))),
            control=("learned from noise", np.median(np.abs(orientations(from_noise)))),
            least=0.5,
        ),
        Finding(
            "median share of the patch that a filter covers",
            paper="localized",
            ours=np.median(coverage(filters)),
            control=("learned from noise", np.median(coverage(from_noise))),
            most=0.5,
        ),
        Finding(
            "relative distance of the settled code from scikit-learn's Lasso",
            paper="the same minimum (Rozell et al. 2008)",
            ours=error(settled),
            control=("lateral edges cut", error(unopposed)),
            most=0.01,
        ),
        Finding(
            "cosine of twice the angle between a V2 unit's strongest afferent and its next three",
            paper="many join collinear edges (Lee et al. 2008)",
            ours=alignment(joined),
            control=("before V2 learns", alignment(stacked)),
            least=0.3,
        ),
    ]
