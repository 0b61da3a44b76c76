"""On a real local cluster of two processes."""

import os
import shutil
import signal
import subprocess

import numpy as np
import pytest
import xarray
from distributed import Client, LocalCluster
from typer.testing import CliRunner

import hvgraph as hv
from hvgraph.cli import app
from tests.model.support import refused

SPEC = """
import hvgraph as hv

def model(*, gain=0.5, size=8):
    m = hv.Model(steps=3)
    V1 = m.area("V1", hv.tanh >> hv.GaussianNoise(0.1))
    m.feedforward(m.input("retina", size=size, fit="stretch"), V1, hv.Conv(2, 3))
    m.lateral(V1, V1, gain * hv.identity)
    return m
"""
X = np.random.default_rng(0).integers(0, 256, (4096, 1, 8, 8), np.uint8)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def spec(tmp_path):
    (path := tmp_path / "spec.py").write_text(SPEC)
    return path


def test_a_cluster_gives_what_one_process_does(client, spec, tmp_path):
    """One test, so that one cluster is started however the tests are shared out."""
    net, done = hv.spec(spec).build(), []
    expected = net.run(X)["V1"]
    np.testing.assert_array_equal(net.run(X, client=client)["V1"], expected)
    with refused("NaN", error=hv.InputError):
        net.run(np.full((1, 1, 8, 8), np.nan), client=client)

    victim = min(client.run(os.getpid).values())

    def kill_one(count, total):
        done.append(count)
        if len(done) == 2:
            os.kill(victim, signal.SIGKILL)

    rec = net.run(X, client=client, out=tmp_path / "a.zarr", progress=kill_one)
    np.testing.assert_array_equal(rec["V1"], expected)
    assert len(done) == 16 and victim not in client.run(os.getpid, on_error="ignore").values()

    np.save(tmp_path / "x.npy", X[:5])
    sweep = ["--sweep", "gain=0.1,0.2", "--sweep", "size=(4,6),8", "--out", tmp_path / "sweep"]
    words = ["run", spec, tmp_path / "x.npy", "--scheduler", client.scheduler.address, *sweep]
    assert "4 stores" in CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False).output
    for settings, alone in hv.sweep(spec, {"gain": [0.1, 0.2], "size": [(4, 6), 8]}, X[:5]):
        name = f"gain={settings['gain']},size={settings['size']}.zarr".replace(" ", "")
        np.testing.assert_array_equal(
            xarray.open_zarr(tmp_path / "sweep" / name)["V1"], alone["V1"]
        )


def test_a_sweep_names_its_mistakes(spec, tmp_path):
    with refused("list of values for gain"):
        hv.sweep(spec, {"gain": 0.1}, X)
    with refused("share a store"):
        hv.sweep(spec, {"gain": [0.1, 0.1]}, X, out=tmp_path / "sweep")
    with refused("dask.distributed.Client"):
        hv.sweep(spec, {"gain": [0.1]}, X, client="localhost")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("sbatch"), reason="SLURM is not installed")
def test_jobs_of_slurm_give_what_one_process_does_though_one_is_cancelled(spec, tmp_path):
    from dask_jobqueue import SLURMCluster

    net, done = hv.spec(spec).build(), []
    scheduler = {"host": "127.0.0.1", "dashboard_address": None}
    options = {"log_directory": str(tmp_path), "scheduler_options": scheduler}
    with SLURMCluster(cores=1, memory="2GB", **options) as cluster, Client(cluster) as client:
        cluster.scale(jobs=2)
        client.wait_for_workers(2, timeout=120)
        victim = min(client.run(lambda: os.environ["SLURM_JOB_ID"]).values())

        def cancel_one(count, total):
            done.append(count)
            if len(done) == 2:
                subprocess.run(["scancel", "--full", "--signal=KILL", victim], check=True)

        rec = net.run(X, client=client, out=tmp_path / "a.zarr", progress=cancel_one)
        np.testing.assert_array_equal(rec["V1"], net.run(X)["V1"])
