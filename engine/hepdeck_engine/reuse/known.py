"""The C++ names whose meaning is known: they read only their arguments, and change none of them."""

import re

_NAMESPACES = re.compile(r"^(?:::)?(?:std::|ROOT::(?:VecOps::|Math::(?:VectorUtil::)?)?|VectorUtil::)?")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TYPES = _words("""
    auto bool char short int long unsigned signed float double size_t ptrdiff_t
    int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t
    Bool_t Char_t UChar_t Short_t UShort_t Int_t UInt_t Long_t ULong_t Long64_t ULong64_t Float_t Double_t
    RVec RVecB RVecC RVecD RVecF RVecI RVecL RVecLL RVecU RVecUL RVecULL vector array pair string
    PtEtaPhiMVector PtEtaPhiEVector PxPyPzEVector PxPyPzMVector XYZTVector XYZVector XYVector Polar2DVector
    RhoEtaPhiVector TLorentzVector TVector2 TVector3
""")
_KEYWORDS = _words("""
    return if else for while do switch case default break continue const constexpr true false and or not
    static_cast sizeof void
""")
_FUNCTIONS = _words("""
    abs fabs fabsf sqrt sqrtf cbrt pow powf exp expf exp2 expm1 log logf log2 log10 log1p hypot
    sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc tgamma
    floor ceil round lround llround trunc fmod remainder fmin fmax fdim copysign signbit isnan isinf isfinite
    min max clamp make_pair numeric_limits lowest infinity epsilon quiet_NaN M_PI M_PI_2 M_E M_SQRT2 NAN INFINITY
    All Any ArgMax ArgMin Argsort StableArgsort Combinations Concatenate Construct DeltaPhi DeltaR DeltaR2 Dot Drop
    Enumerate Filter Intersect InvariantMass InvariantMasses Linspace Map Max Mean Min Nonzero Product Range Reverse
    Sort StableSort StdDev Sum Take Var Where Angle CosTheta boost
""")
_TMATH = _words("""
    Abs Sqrt Sq Power Exp Log Log2 Log10 Hypot Sin Cos Tan ASin ACos ATan ATan2 SinH CosH TanH ASinH ACosH ATanH
    Erf Erfc Floor Ceil Nint Sign Min Max IsNaN Finite Gaus BreitWigner Landau Poisson Prob Pi TwoPi PiOver2 PiOver4 E
    DegToRad RadToDeg
""")
MEMBERS = _words("""
    size empty at front back first second
    Pt pt Pt2 Eta eta Phi phi Theta theta M mass M2 Mt Et E e energy P P2 Px Py Pz px py pz X Y Z T x y z t R Rho
    Rapidity Beta Gamma Mag Mag2 Perp Mod Vect Unit Dot Cross Angle DeltaR DeltaPhi CosTheta BoostToCM BoostVector
    GetD GetI GetS GetSampleName Contains AsString EntryRange NEntries
""")
CHANGING_MEMBERS = _words("""
    push_back emplace_back pop_back reserve resize clear
    SetPtEtaPhiM SetPtEtaPhiE SetPxPyPzE SetXYZM SetXYZT SetXYZ SetPtEtaPhi SetMagPhi SetCoordinates Boost
""")
"""An expression may call these on its own variables."""


def unqualified(name: str) -> str:
    """Without a namespace of the standard library's or ROOT's."""
    return _NAMESPACES.sub("", name)


def is_known(name: str) -> bool:
    plain = unqualified(name)
    return plain in TYPES or plain in _FUNCTIONS or plain in _KEYWORDS or name.removeprefix("TMath::") in _TMATH
