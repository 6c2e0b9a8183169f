import io

import numpy as np
import pytest
import uproot

from hepdeck_engine.plots import figures, stacking
from hepdeck_engine.plots.export import exported
from hepdeck_model.histograms import Binning, Histogram, Histogram2D, Titles
from hepdeck_model.stacks import Contents, Normalisation

MARKUP = r"_$\frac{t$ <b>/x;1"
TITLES = Titles(x=MARKUP, y=MARKUP, above=MARKUP)
HISTOGRAM = Histogram(bins=2, low=0, high=2, counts=[1, 3], underflow=4, overflow=5, nan=1, mean=1.2, std_dev=0.5)
MAP = Histogram2D(
    x=Binning(bins=2, low=0, high=2), y=Binning(bins=1, low=5, high=6), values=list(range(12)), variances=None
)


def scaled(name, factor, values, **variations):
    about = {"cross_section": 1, "sum_of_weights": 1, "source": "events", "entries": 1, "files_read": 1, "skipped": []}
    variations = {key.replace("_", ":"): each for key, each in variations.items()}
    contents = Contents(values=values, variances=np.abs(values).tolist(), variations=variations)
    return Normalisation(name=name, factor=factor, **about), contents


def stack_of(*simulation, data=(0, 3, 0, 1)):
    observed = [Contents(values=data, variances=data, variations={})]
    return stacking.stack([0, 1, 3], 2, simulation, observed, [])


def test_the_band_adds_each_variations_largest_shifts_to_the_statistical_error():
    stack = stack_of(
        scaled("a", 2, [0, 4, 1, 0], jes_up=[0, 5, 1, 0], jes_down=[0, 3.5, 1, 0]),
        scaled("b", 1, [0, 9, 0, 0], jes_up=[0, 10, 0, 0], scale_0=[0, 13, 0, 0], scale_1=[0, 11, 0, 0]),
        scaled("a", 1, [0, 0, 0, 7]),
    )
    assert [(layer.name, layer.values) for layer in stack.layers] == [("a", [0, 8, 2, 7]), ("b", [0, 9, 0, 0])]
    assert stack.total.variations["jes:down"] == [0, 16, 2, 7]
    # The statistical variance is 2² · 4 + 9.
    assert (stack.up[1] ** 2, stack.down[1] ** 2) == pytest.approx((25 + 3**2 + 4**2, 25 + 1**2))


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize(
    "plot",
    [
        HISTOGRAM,
        MAP,
        stack_of(scaled(MARKUP, 1, [0, 4, -2, 0]), scaled("b", 1, [0, -1, 1, 0])),
        stack_of(scaled(MARKUP, 1, [0, 0, 0, 0]), data=[0, 0, 0, 0]),
    ],
    ids=["1D", "2D", "negative", "empty"],
)
def test_text_stays_text_in_a_picture(plot, log):
    assert exported(plot, TITLES, "pdf" if log else "png", log=log, dpi=30)[:4] == (b"%PDF" if log else b"\x89PNG")
    texts = figures.figure(plot, TITLES, log=log).findobj(lambda each: getattr(each, "_text", "") == MARKUP)
    assert len(texts) == (2 if plot is HISTOGRAM else 3)
    assert not any(text.get_parse_math() for text in texts)


def read(plot):
    return uproot.open(io.BytesIO(exported(plot, TITLES, "root", log=False)))


def test_a_root_file_has_every_cell():
    histogram = read(HISTOGRAM)["histogram"]
    assert (histogram.values(flow=True).tolist(), histogram.member("fEntries")) == ([4, 1, 3, 6], 14)
    assert histogram.member("fTsumwx") / histogram.member("fTsumw") == 1.2
    assert read(MAP)["histogram"].values().tolist() == [[5], [6]]


def test_no_samples_name_displaces_another_histogram_in_a_root_file():
    names = [MARKUP, "t t", "t/t", "total"]
    file = read(stack_of(*(scaled(name, 2, [1, 2, 3, at], jes_up=[0, 0, 0, 0]) for at, name in enumerate(names))))
    by_title = {histogram.title: histogram for histogram in file.values()}
    assert [by_title[name].values(flow=True).tolist() for name in names] == [[2, 4, 6, 2 * at] for at in range(4)]
    assert file["total"].variances().tolist() == [32, 48]
    assert (file["data"].values().tolist(), file["data"].axis().edges().tolist()) == ([3, 0], [0, 1, 3])
    assert by_title["t t [jes:up]"].name == "t_t__jes_up"
