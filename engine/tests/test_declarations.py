"""Splitting C++ into declarations, and replacing them. No compiler takes part."""

import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hepdeck_engine.kernel.declarations.declared_code import DeclaredCode, Origin
from hepdeck_engine.kernel.declarations.edits import Text, affected_by, change_by
from hepdeck_engine.kernel.declarations.headers import Inliner, is_installed
from hepdeck_engine.kernel.declarations.renaming import renamed
from hepdeck_engine.kernel.declarations.splitter import split


def outline(text):
    return " | ".join(f"{each.kind} {each.qualified_name}".strip() for each in split(text) if each.kind != "namespace")


def declared(*texts):
    code = DeclaredCode()
    for text in texts:
        text = text if isinstance(text, Text) else Text(text, text, Origin())  # noqa: PLW2901
        code = change_by(text, code, {}).code
    return code


def needed(code, *names):
    return [" ".join(each.declaration.text.split()) for each in code.needed_for(names)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("int f(int a) { return a; }; float g(); // int h() {", "function f | prototype g"),
        ("template <class T, int N = (1 > 2)> auto f(T a) -> decltype(a) {}", "function f"),
        ("double a = 1, *b = nullptr, c[2] = {1, 2};", "variable a | variable b | variable c"),
        ("std::map<int, Foo, Less> m = make<int, Foo, Less>(1, x);", "variable m"),
        (
            'TH1D h("h", "", 1, 0, 1); Foo f(make()); Bar b{1}; Baz z(int);',
            "variable h | variable f | variable b | prototype z",
        ),
        (
            "auto l = [](int a) { return a; }; int (*p)(int) = f; auto [x, y] = g();",
            "variable l | variable p | variable x",
        ),
        (
            "struct A : B { A(); } a; A::A() : x{1}, y(2) {} A::~A() {} int A::n = 1;",
            "type A | function A::A | function A::A | variable A::n",
        ),
        ("enum class E : int { a }; class C; typedef float F; using G = F;", "type E | prototype C | type F | type G"),
        (
            "bool operator<(A a, A b) { return 1; } int A::operator()(int) const {}",
            "function operator< | function A::operator()",
        ),
        (
            'namespace a::b { inline namespace c { int x; } } extern "C" { int f(); }',
            "variable a::b::c::x | prototype f",
        ),
        ("using namespace ROOT; using ROOT::RVecF; extern double k;", "other | type RVecF | prototype k"),
        ('cout << x << "}"; x = 3; f(2); for (;;) { g(); } a::b = 1; p->f()', " | ".join(["statement"] * 6)),
        (
            "#ifndef A\n#define A\nint a;\n#endif\n#include <b>\nClassImp(B)\nint c;",
            "macro A | variable a | other | statement | variable c",
        ),
        ("const char *s = R\"x(int f() { \")x\"; char c = '{'; int n = 1'000;", "variable s | variable c | variable n"),
        ("[[nodiscard]] static inline __attribute__((pure)) const ROOT::RVec<int> &f() noexcept {}", "function f"),
    ],
)
def test_declarations_are_told_apart(text, expected):
    assert outline(text) == expected


TOKENS = "a b ( ) { } [ ] < > ; , = :: * & ~ : \" ' 1"
KEYWORDS = "template struct enum operator using namespace typedef auto const extern decltype"
DIRECTIVES = ["\n#if a\n", "\n#endif\n", "\n#define a\n", "\n#\n", "\n#else\n"]


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.lists(st.sampled_from([*TOKENS.split(), *KEYWORDS.split(), *DIRECTIVES]), max_size=12))
def test_no_text_breaks_the_record(words):
    text = " ".join(words)
    code = declared(text, text.replace("b", "a"))
    assert set(code.needed_for(["a", "b"])) <= set(code.entries)
    assert renamed(text, {}, ()) == text


def test_only_what_is_named_is_needed_and_a_replacement_comes_before_its_users():
    code = declared(
        'int inner() { return 1; } TFile out("out.root", "RECREATE");',
        "namespace n { int outer() { return inner(); } }",
        "int base() { return 5; }",
        "int inner() { return base(); }",
    )
    assert needed(code, "outer") == [
        "int base() { return 5; }",
        "int inner() { return base(); }",
        "namespace n { int outer() { return inner(); } }",
    ]


def test_an_edited_class_comes_before_its_methods():
    code = declared("struct A { int f(); int g(); }; int A::f() {} int A::g() {}", "struct A { int f(), g(), x; };")
    assert needed(code, "A") == ["struct A { int f(), g(), x; };", "int A::f() {}", "int A::g() {}"]


def test_other_spellings_replace_and_other_types_overload():
    code = declared(
        "int f(const ROOT::RVecF &a, int = 1) {} int f(double) {}", "int f(RVec<float> const& b, Int_t n) { }"
    )
    assert set(needed(code, "f")) == {"int f(double) {}", "int f(RVec<float> const& b, Int_t n) { }"}


def test_a_cell_that_runs_again_gives_up_its_old_overloads_and_macros():
    def cell(text, execution):
        return Text(text, text, Origin("cell", execution), is_cell_again=execution > 1)

    code = declared(
        cell("#define N 1\nint f(float) {}", 1), "int g() { return N; }", cell("#define N 2\nint f(double) {}", 2)
    )
    assert needed(code, "f", "g") == ["int f(double) {}", "#undef N #define N 2 int g() { return N; }"]


def test_a_macro_keeps_the_meaning_that_it_had_for_each_declaration():
    code = declared("#define N 1\nint f() { return N; }", "#undef N\n#define N 2\nint g() { return N; }")
    assert [text.split()[4] for text in needed(code, "f", "g")] == ["1", "2"]


def test_an_edit_moves_its_users_and_constants_but_not_other_variables_or_namesakes():
    code = declared(
        "int f() {} int g() { return f(); } const int k = g(); int kept = f();",
        "int local(int f) { return f; } int member(A a) { return a.f(); }",
    )
    change = change_by(Text("int f() { ; }", "int f() { ; }", Origin()), code, {})
    assert affected_by(change, ["f"])[0] == {"f", "g", "k"}


def test_renaming_spares_members_strings_and_other_scopes():
    text = 'f(a.f, p->f, ROOT::f, mine::f, ::f, "f")'
    assert (
        renamed(text, {"f": 2}, {"mine"}).replace("_hepdeck_edit2", "2")
        == 'f2(a.f, p->f, ROOT::f, mine::f2, ::f2, "f")'
    )


def test_own_headers_are_inlined_once_as_users_save_them(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "a.h").write_bytes(
        b'\xef\xbb\xbf#pragma once\r\n#include "sub/b.h"\r\n#include <vector>\r\nint a; // \xe9'
    )
    (tmp_path / "sub/b.h").write_text('#pragma once\n  # include "../a.h"\n// #include "c.h"\nint b;')
    inliner = Inliner([tmp_path])
    assert (
        outline(inliner.inlined('#include "a.h"\n#include <sub/b.h>')).replace("macro HEPDECK", "").count("variable")
        == 2
    )
    assert {path.name for path in inliner.files} == {"a.h", "b.h"}


def test_a_path_is_installed_by_where_it_leads():
    assert is_installed(Path(sys.prefix, "bin/../lib/libRint.so"))
    assert not is_installed(Path("/usr/include/../../home/me/cuts.h"))
