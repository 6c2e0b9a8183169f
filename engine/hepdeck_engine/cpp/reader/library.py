"""What the functions of the standard library and of ROOT do. Their bodies are not read."""

import re
from typing import Literal

from clang.cindex import Cursor


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_STANDARD_LIBRARY = re.compile(r"/c\+\+/")
_STANDARD_INPUT_OR_OUTPUT = re.compile(
    r"fstream|basic_file|chrono|fs_|filesystem|thread|future|/locale|stacktrace|print"
)
_PURE_HEADERS = re.compile(
    r"""(?x) / (
      ROOT/(RVec|RDF/RSampleInfo)\.hxx | TMVA/RBDT\.hxx | correction\.h
    | Math/(GenVector/\w+|\w*FuncMath(Core|More)|Math|Util|SVector|SMatrix\w*|MatrixFunctions|Functions|Expression
        |(Binary|Unary)Operators)\.(h|icc)
    | T(Math|MathBase|LorentzVector|Vector2|Vector3|Rotation|LorentzRotation|String|Named|Axis|H1|H2|H3|H2Poly|Hn\w*
        |Profile\w*|Graph\w*|Efficiency|Spline|Array\w*|Matrix\w*|VectorT|Complex)\.h
    | (math|bits/mathcalls|bits/mathinline|string|ctype|assert)\.h
    ) $"""
)
_PURE_NAMES = _words("abs labs llabs div atoi atol atof strtod strtof strtol strtoul snprintf sprintf abort exit")
_IMPURE_NAMES = re.compile(
    r"random_device|random_shuffle|strtok|(Get|Fill)Random\w*|Draw\w*|Paint\w*|Print\w*|Save\w*|Write|Read\w*|Fit\w*"
    r"|Dump|[GS]etDirectory|GetFunction|Form|from_file|LoadText"
)
# These classes' constructors read a file if they are given its name.
_CONSTRUCTED_FROM_FILES = re.compile(r"TGraph\w*")

_ACCESSORS = re.compile(
    r"operator(\[\]|\*|->| .*)|at|front|back|r?begin|r?end|data|find|(lower|upper)_bound|equal_range|get|value|top"
    r"|(?!GetRandom)(Get|Find|Eval|Is|Has|Interpolate|Integral)\w*"
)
_READS_ITS_ARGUMENTS = re.compile(
    r"operator(\W+|new.*)|c?r?begin|c?r?end|data|size|get|get_if|c?ref|addressof|as_const|forward|next|prev|distance"
    r"|find\w*|search\w*|(lower|upper)_bound|equal_range|binary_search|count\w*|accumulate|reduce|inner_product"
    r"|(min|max|minmax)(_element)?|(all|any|none)_of|for_each|equal|mismatch|includes|is_\w+|adjacent_find"
    r"|lexicographical_compare|make_\w+|\w+_cast|insert\w*|emplace\w*|push\w*|assign|reset"
)
_WRITES_ITS_LAST_ITERATOR = re.compile(r"\w*copy\w*|transform|partial_sum|adjacent_difference|merge|set_\w+|\w+_scan")

UNRESOLVED_PURE_FUNCTIONS = _words("""
    All Any ArgMax ArgMin Argsort StableArgsort Combinations Concatenate DeltaPhi DeltaR DeltaR2 Dot Drop Enumerate
    Filter Intersect InvariantMass InvariantMasses Map Max Mean Min Nonzero Product Reverse Sort StableSort StdDev Sum
    Take Var Where
""")
"""RVec's functions that a generic lambda may call. The compiler finds them only once it knows the arguments' types."""
UNRESOLVED_PURE_METHODS = _words("""
    size empty at front back begin end data find count contains
    Pt pt Pt2 Eta eta Phi phi Theta theta M mass M2 Mt Et E e energy P P2 Px Py Pz px py pz X Y Z T x y z t R Rho
    Rapidity Beta Gamma Mag Mag2 Perp Mod Vect Unit Dot Cross Angle DeltaR DeltaPhi CosTheta BoostToCM BoostVector
    GetBinContent GetBinError FindBin FindFixBin GetXaxis GetYaxis GetNbinsX GetNbinsY
""")


def is_pure(function: Cursor) -> bool:
    """Whether the function depends on nothing but its arguments and its object."""
    name, file = function.spelling, function.location.file
    scope = function.semantic_parent
    if _IMPURE_NAMES.fullmatch(name) or (scope is not None and scope.spelling == "random_device"):
        return False
    if name in _PURE_NAMES or name.startswith(("__builtin_", "operator new", "operator delete")):
        return True
    if file is None:
        return False
    if _STANDARD_LIBRARY.search(file.name):
        return not _STANDARD_INPUT_OR_OUTPUT.search(file.name.rpartition("/c++/")[2])
    if _CONSTRUCTED_FROM_FILES.fullmatch(name) and function.displayname.startswith(f"{name}(const char *"):
        return False
    if name == "RBDT" and "string" in function.displayname:
        return False
    return bool(_PURE_HEADERS.search(file.name))


def changes_its_object(name: str, class_name: str) -> bool:
    """Whether a method that is not const changes its object."""
    is_element = name == "operator()" and bool(re.match(r"[TS](Matrix|Vector|LorentzVector)", class_name))
    return not (is_element or _ACCESSORS.fullmatch(name))


def changed_arguments(name: str) -> Literal["none", "last", "all"]:
    """Return which arguments a function changes, among its mutable references, pointers and iterators."""
    if name in ("operator>>", "operator<<") or re.fullmatch(r"operator([-+*/%&|^]|<<|>>)=|operator(\+\+|--)", name):
        return "all"
    if name != "operator()" and _READS_ITS_ARGUMENTS.fullmatch(name):
        return "none"
    return "last" if _WRITES_ITS_LAST_ITERATOR.fullmatch(name) else "all"
