"""libclang, set up to see the standard library and ROOT as Cling does."""

import hashlib
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from clang.cindex import Index, TranslationUnit, TranslationUnitLoadError, TranslationUnitSaveError

from hepdeck_model.errors import InstallationError

USER_DIRECTORY = "/hepdeck-user-code"
"""The virtual directory of the user's files. libclang is given their contents, so it is not on any disk."""

# Cling needs no #include for any of these. A name from another of ROOT's headers is found by `includes_for`.
_PRELUDE_HEADERS = """
    algorithm array bitset cassert cctype chrono cmath complex cstdint cstdio cstdlib cstring ctime deque fstream
    functional iomanip iostream limits list map memory mutex numeric optional queue random set sstream stack
    stdexcept string string_view tuple unordered_map unordered_set utility variant vector
    ROOT/RVec.hxx ROOT/RDF/RSampleInfo.hxx Math/Boost.h Math/DistFunc.h Math/SpecFunc.h Math/Vector2D.h Math/Vector3D.h
    Math/Vector4D.h Math/Point3D.h Math/VectorUtil.h TFile.h TH1.h TH2.h TH3.h TLorentzVector.h TMath.h TROOT.h
    TRandom3.h TString.h TSystem.h
"""
# No parse has to instantiate what the prelude has instantiated. That takes two thirds off the time of a parse.
_ELEMENTS = ("bool", "unsigned char", "short", "int", "unsigned", "std::size_t", "float", "double", "ROOT::RVecF")
_COMMON_TYPES = (
    *(f"{collection}<{element}>" for collection in ("ROOT::RVec", "std::vector") for element in _ELEMENTS),
    *(f"ROOT::Math::{name}Vector" for name in ("PtEtaPhiM", "PtEtaPhiE", "PxPyPzE", "PxPyPzM")),
)
_PRELUDE = "".join(
    [
        *(f"#include <{name}>\n" for name in _PRELUDE_HEADERS.split()),
        *(f"static_assert(sizeof({name}));\n" for name in _COMMON_TYPES),
        "using namespace std;\n",
    ]
)
_ROOT_NAME = re.compile(r"\b(?:(Math|TMVA|ROOT|RDF|Experimental)::(?=(\w+))|((?:T|Roo)[A-Z]\w+))")
_ROOT_FOLDERS = {
    "Math": ("Math/{}.h",),
    "TMVA": ("TMVA/{}.h", "TMVA/{}.hxx"),
    "Experimental": ("TMVA/{}.hxx", "ROOT/{}.hxx"),
    "": ("{}.h",),
}
_KEEP_GOING = 0x200
_FOR_SERIALIZATION = 0x10


class Compiler:
    def __init__(self, flags: Sequence[str], root_headers: Path, cache: Path | None) -> None:
        # The last flag lets statements stand between declarations, as they may in ProcessLine.
        self._flags = [*flags, "-nostdinc", "-w", "-ferror-limit=0", "-Xclang", "-fincremental-extensions"]
        self._root_headers = root_headers
        self._index = Index.create(excludeDecls=True)
        name = hashlib.sha256(repr((self._flags, _PRELUDE)).encode()).hexdigest()[:32]
        self._precompiled = cache and cache / f"{name}.pch"
        self._precompile(again=False)

    def parse(self, name: str, text: str, files: Mapping[str, bytes], flags: Sequence[str]) -> TranslationUnit:
        """Parse `text` after the prelude, as a file called `name` beside the user's `files`."""
        try:
            return self._parse(name, text, files, flags)
        except TranslationUnitLoadError:  # the precompiled file is another version's, or a header in it has changed
            self._precompile(again=True)
        try:
            return self._parse(name, text, files, flags)
        except TranslationUnitLoadError:
            raise InstallationError(f"libclang cannot read C++ with the flags {[*self._flags, *flags]}.") from None

    def includes_for(self, text: str) -> str:
        """Return the #include lines for those of ROOT's classes that `text` names."""
        headers = (
            pattern.format(scoped or plain)
            for scope, scoped, plain in sorted(set(_ROOT_NAME.findall(text)))
            for pattern in _ROOT_FOLDERS.get(scope, ("ROOT/{}.hxx",))
        )
        return "".join(f"#include <{header}>\n" for header in headers if (self._root_headers / header).is_file())

    def _parse(self, name: str, text: str, files: Mapping[str, bytes], flags: Sequence[str]) -> TranslationUnit:
        contents = {**files, name: text.encode()}
        if self._precompiled and self._precompiled.is_file():
            prelude = ["-include-pch", str(self._precompiled)]
        else:
            contents["hepdeck-prelude.h"] = _PRELUDE.encode()
            prelude = ["-include", f"{USER_DIRECTORY}/hepdeck-prelude.h"]
        return self._index.parse(
            f"{USER_DIRECTORY}/{name}",
            ["-xc++", *self._flags, *prelude, f"-I{USER_DIRECTORY}", *flags],
            [(str(Path(USER_DIRECTORY, each)), content) for each, content in contents.items()],
            _KEEP_GOING,
        )

    def _precompile(self, *, again: bool) -> None:
        """Precompile the prelude. It skips the bodies of library functions, which `library` knows by their names."""
        if not self._precompiled or (self._precompiled.is_file() and not again):
            return
        folder, source = self._precompiled.parent, self._precompiled.with_suffix(".h")
        options = TranslationUnit.PARSE_INCOMPLETE | TranslationUnit.PARSE_SKIP_FUNCTION_BODIES | _FOR_SERIALIZATION
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for old in sorted(folder.glob("*.pch"), key=os.path.getmtime)[:-2]:  # other environments may use the newest
                old.unlink(missing_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as drafts:
                if not source.is_file():
                    Path(drafts, source.name).write_text(_PRELUDE)
                    with suppress(FileExistsError):
                        source.hardlink_to(Path(drafts, source.name))
                unit = Index.create().parse(
                    str(source), ["-xc++-header", "-fpch-instantiate-templates", *self._flags], options=options
                )
                unit.save(draft := Path(drafts, self._precompiled.name))
                draft.replace(self._precompiled)
        except (OSError, TranslationUnitLoadError, TranslationUnitSaveError):
            self._precompiled = None
