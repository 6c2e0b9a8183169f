import pytest

from hepdeck_engine.reuse.purity import read_expression
from hepdeck_engine.reuse.user_code import Trust, pure, trust_in
from hepdeck_engine.tasks import UserCode
from hepdeck_model.errors import InputError

COLUMNS = {"x", "pt", "eta", "jet.pt"}


def read(code, trust=None):
    return read_expression(code, COLUMNS.__contains__, trust or Trust())


@pytest.mark.parametrize(
    ("code", "columns"),
    [
        ("pt > 30 && abs(eta) < 2.4e0", {"pt", "eta"}),
        ("ROOT::VecOps::Sum(pt[pt > 1.f]) /* gRandom */ >= 3 // rand()", {"pt"}),
        ("jet.pt.size() == 2u", {"jet.pt"}),
        ("double sum = 0; for (auto each : pt) sum += each; return sum;", {"pt"}),
        ("ROOT::RVecF out; for (size_t i = 0; i < pt.size(); ++i) { out.push_back(pt[i]); } return out;", {"pt"}),
        ("ROOT::Math::PtEtaPhiMVector(pt[0], eta[0], 0, 0).M()", {"pt", "eta"}),
        ("(x & 4) != 0", {"x"}),
    ],
)
def test_what_is_pure(code, columns):
    assert (read(code).doubt, read(code).columns) == (None, columns)


@pytest.mark.parametrize(
    "code",
    [
        "gRandom->Rndm()",
        "rand()",
        "TMath::Hash(x)",
        "threshold < x",
        "static int calls = 0; return ++calls;",
        "x = 3",
        "x++",
        "--x",
        "pt[0] *= 2; return pt;",
        "for (auto &each : pt) each *= 2; return pt;",
        "auto &alias = pt; alias.clear(); return 1;",
        "pt.push_back(1); return pt;",
        "std::sort(pt.begin(), pt.end()); return pt;",
        "(long) &x",
        "__TIME__[0] + x",
        "x * 1_scaled",
        "{ double gain = 1; } return gain;",
        "\n#include <cuts.h>\n",
    ],
)
def test_what_may_not_be(code):
    assert read(code).doubt


def test_own_code_is_doubted_until_vouched_for_also_under_a_known_name():
    trust = trust_in(UserCode(declarations=("namespace a { double Sum(int n) { return rand(); } }",)), lambda _: False)
    assert read("Sum(x)", trust).doubt == "Sum is not known to be pure"
    reading = read("Sum(x)", Trust(vouched=frozenset(["Sum"]), declared=trust.declared))
    assert (reading.doubt, reading.calls_own_code) == (None, True)


@pytest.mark.parametrize(("include", "outlasts_the_kernel"), [("<cmath>", True), ('"b.h"', True), ('"c.h"', False)])
def test_code_with_a_part_out_of_sight_is_trusted_in_one_kernel_only(include, outlasts_the_kernel):
    def digest(kernel, inner=b""):
        files = (("a.h", f"#include {include}".encode()), ("b.h", inner))
        return trust_in(UserCode(headers=("a.h",), files=files, kernel=kernel), lambda _: False).digest

    assert (digest("one") == digest("two")) == outlasts_the_kernel
    assert digest("one") != digest("one", b"int n;")


@pytest.mark.parametrize("names", [(), ("f(x)",), (len,), ("",)])
def test_pure_takes_names(names):
    with pytest.raises(InputError, match="names of C"):
        pure(*names)
