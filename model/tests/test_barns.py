import pytest

from hepdeck_model.errors import InputError
from hepdeck_model.text.barns import cross_section_in_pb, luminosity_in_inverse_fb


@pytest.mark.parametrize(
    "text",
    ["1500 pb", "1.5nb", " 1.5E6\N{NO-BREAK SPACE}fb\r\n", "\ufeff.0015 µb", "1.5e-3 μb", "1.5e-6 mb", "1500 PB"],
)
def test_a_cross_section_in_any_unit(text):
    assert cross_section_in_pb(text) == pytest.approx(1500)


@pytest.mark.parametrize(
    "text",
    [
        "2/fb",
        "2 / fb",
        "2 fb^-1",
        "2fb-1",
        "2 fb⁻¹",
        "2 fb^{-1}",
        "2 1/fb",
        "2 ifb",
        "2000/pb",
        "2e3 invpb",
        "0.002/ab",
    ],
)
def test_a_luminosity_in_any_unit(text):
    assert luminosity_in_inverse_fb(text) == pytest.approx(2)


@pytest.mark.parametrize("text", [59.8, "59.8", "", None, "59,8 pb", "1,000 pb", "1 000 pb", "10³ pb", "-1 pb", "0 pb"])
def test_what_could_be_misread_is_refused(text):
    with pytest.raises(InputError, match="its unit"):
        cross_section_in_pb(text)


def test_a_cross_section_is_no_luminosity():
    with pytest.raises(InputError, match="not a luminosity"):
        luminosity_in_inverse_fb("59.8 fb")
    with pytest.raises(InputError, match="not a cross-section"):
        cross_section_in_pb("59.8/fb")
    assert luminosity_in_inverse_fb("21/fb") == 21
