import numpy as np
import pytest

import hvgraph as hv
from hvgraph import ms
from tests.model.support import assert_close, chain, course, flat, pictures, refused, single


def seen(stimuli, dt=10 * ms, **options):
    return course(single(dt=dt, steps=2).build().run(stimuli, **options)["V1"]).tolist()


def test_a_still_stays_on_and_a_sequence_runs_whole_and_then_goes_blank():
    assert seen(flat(1), steps=3) == [[1, 1, 1]]
    sequence = hv.Sequence([(flat(1), 20 * ms), (hv.blank, 1), (flat(0), 1)])
    assert seen(sequence) == [[1, 1, 0.5, 0]]
    assert seen(sequence, steps=5) == [[1, 1, 0.5, 0, 0.5]]


@pytest.mark.parametrize("gaps", [[0, 2], [0 * ms, 20 * ms], np.array([0, 20]) * ms])
def test_durations_may_differ_by_stimulus(gaps):
    sequence = hv.Sequence([(flat(1, 0.75), 1), (hv.blank, gaps), (flat(0), 2)])
    assert seen(sequence) == [[1, 0, 0, 0.5, 0.5], [0.75, 0.5, 0.5, 0, 0]]


def test_durations_that_differ_hold_across_many_stimuli_and_ticks():
    onsets = np.arange(300) % 70
    responses = seen(hv.Sequence([(flat(0), onsets), (flat(1), 70 - onsets)]))
    np.testing.assert_array_equal(responses, np.arange(70) >= onsets[:, None])


def test_a_movie_in_a_sequence_starts_with_its_part():
    sequence = hv.Sequence([(hv.blank, [1, 2]), (hv.Movie(flat(0, 0.25, 1)), 3)])
    assert seen(sequence) == [[0.5, 0, 0.25, 1, 0.5], [0.5, 0.5, 0, 0.25, 1]]


def test_blank_is_as_the_input_says_and_is_preprocessed():
    assert single(blank=0.0, mean=0.5, std=0.25).build().run(hv.blank)["V1"].item() == -2


@pytest.mark.parametrize(
    ("dt", "settings", "frames"),
    [
        (None, {"fps": 30}, [0, 1, 2, 3]),
        (10 * ms, {"fps": 100}, [0, 1, 2, 3]),
        (10 * ms, {"fps": 30}, [0, 0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 3]),
        (10 * ms, {"fps": 200, "drop_frames": True}, [0, 2]),
    ],
)
def test_a_movie_shows_the_frame_of_each_tick(dt, settings, frames):
    movie = hv.Movie(flat(0, 1, 2, 3) / 4, **settings)
    assert seen(movie, dt) == [[frame / 4 for frame in frames]]


def test_movies_come_in_batches_and_from_iterators():
    assert seen(hv.Movie(np.stack([flat(0, 1, 0), flat(1, 1, 0)]))) == [[0, 1, 0], [1, 1, 0]]
    movie = hv.Movie(np.full((1, 1), level) for level in (0.0, 1.0, 0.25))
    assert seen(movie) == seen(movie) == [[0, 1, 0.25]]


@pytest.mark.parametrize(
    ("make", "phrases"),
    [
        (lambda: hv.Movie(flat(0, 1), fps=200), ["5 ms", "drop_frames=True"]),
        (lambda: hv.Movie(flat(0, 1), fps=0), ["fps"]),
        (lambda: hv.Movie([]), ["no stimuli"]),
        (lambda: hv.Movie(np.zeros((0, 2, 1, 1, 1))), ["no stimuli"]),
        (lambda: np.zeros((2, 3, 1, 1, 1)), ["hv.Movie"]),
        (lambda: np.zeros((3, 1, 1)), ["(stimulus, channel, y, x)"]),
        (lambda: np.zeros((0, 1, 1, 1)), ["no stimuli"]),
        (lambda: np.zeros((1, 2, 1, 1)), ["2 channels", "takes 1"]),
        (lambda: np.zeros((1, 1, 1, 1), int), ["int64", "uint8"]),
        (lambda: np.zeros((1, 1, 1, 1), complex), ["retina"]),
        (lambda: None, ["retina", "hv.blank"]),
        (lambda: {"retna": flat(1)}, ["Did you mean 'retina'"]),
        (lambda: hv.Sequence([]), ["(stimuli, duration)"]),
        (lambda: hv.Sequence(None), ["(stimuli, duration)"]),
        (lambda: hv.Sequence([(flat(1), 15 * ms)]), ["10 ms or 20 ms"]),
        (lambda: hv.Sequence([(flat(1), -1)]), ["negative"]),
        (
            lambda: hv.Sequence([(flat(1, 1), 1), (flat(0, 0, 0), 1)]),
            ["2 for part 1, 3 for part 2"],
        ),
        (lambda: hv.Sequence([(flat(1, 1), [1, 2, 3])]), ["2 for part 1, 3 durations"]),
    ],
)
def test_stimuli_that_cannot_be_shown_are_refused(make, phrases):
    with refused(*phrases):
        seen(make())


def test_a_signal_is_unprocessed_and_zero_when_not_given():
    m = single(channels=2, size=8, mean=0.0)
    m.top_down(m.signal("attention", shape=2), "V1", into="gain")
    net, x = m.build(), pictures(channels=2)

    def gains(attention):
        return (net.run({"retina": x, "attention": attention})["V1"] / x[:, None]).mean((3, 4))

    assert_close(net.run(x)["V1"][:, 0], x)
    assert_close(gains([255, 0]), [[[256, 1]], [[256, 1]]])
    assert_close(gains([[1, 0], [0, 2]]), [[[2, 1]], [[1, 3]]])
    assert_close(gains(hv.Movie([[1, 0], [0, 2]])), [[[2, 1], [1, 3]]] * 2)
    assert_close(gains(hv.Sequence([(hv.blank, 1), ([1, 2], 1)])), [[[1, 1], [2, 3]]] * 2)
    with refused("attention", "(2,)", "(3,)"):
        gains([1, 2, 3])


def test_several_inputs_are_given_by_name():
    m = chain("V1")
    m.feedforward(m.input("right", size=1), "V1", lambda x: -x)
    net, both = m.build(), {"retina": flat(1, 0), "right": flat(0.25)}
    assert_close(course(net.run(both)["V1"]), [[0.75], [-0.25]])
    assert_close(net.start(batch=2).step(both)["V1"], flat(0.75, -0.25))
    with refused("retina", "right", "dict"):
        net.run(flat(1))
    with refused("right"):
        net.run({"retina": flat(1)})
