"""The methods through which Python gives code to Cling, and a way to step into their calls. Loads no ROOT."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal

type Role = Literal["declaration", "prompt", "macro", "compiled macro", "script", "library"]
"""What a method's first argument is. A script is a macro whose function is called."""
type Handler = Callable[..., Any]
"""Takes the role, the original method bound to its object, and the call's arguments."""

_METHODS: dict[str, dict[str, Role]] = {
    "TInterpreter": {
        "Declare": "declaration",
        "LoadText": "declaration",
        "ProcessLine": "prompt",
        "ProcessLineSynch": "prompt",
        "LoadFile": "macro",
        "LoadMacro": "macro",
        "ExecuteMacro": "script",
    },
    "TROOT": {"ProcessLine": "prompt", "ProcessLineSync": "prompt", "LoadMacro": "macro", "Macro": "script"},
    "TSystem": {"CompileMacro": "compiled macro"},
    "TUnixSystem": {"Load": "library"},
}
_COMMAND = re.compile(r"\s*\.([LxX])\s+(.+)", re.DOTALL)
_FILE = re.compile(r'\s*"?(.+?)"?(?:\+\+?\w*)?\s*(\(.*\))?[\s;]*', re.DOTALL)


def intercept(namespace: Any, handler: Handler) -> Callable[[], None]:
    """Pass all such calls to `handler`, and return a function that ends this."""
    originals = list(_originals(namespace))
    for class_, name, original in originals:
        setattr(class_, name, _method(class_, original, partial(handler, _METHODS[class_.__name__][name])))

    def restore() -> None:
        for class_, name, original in originals:
            setattr(class_, name, original)

    return restore


def file_in(role: Role, text: str) -> tuple[Role, str, str] | None:
    """Return the role, name and arguments of the file that a call loads, if it loads one."""
    if role == "prompt" and (command := _COMMAND.fullmatch(text)):
        role, text = "macro" if command[1] == "L" else "script", command[2]
    if role in ("declaration", "prompt") or not (named := _FILE.fullmatch(text)):
        return None
    return "library" if re.search(r"\.so(\.\d+)*$", named[1]) else role, named[1], named[2] or "()"


def _originals(namespace: Any) -> Iterator[tuple[Any, str, Any]]:
    for class_name, methods in _METHODS.items():
        class_ = getattr(namespace, class_name)
        yield from ((class_, name, class_.__dict__[name]) for name in methods)


def _method(class_: Any, original: Any, handler: Handler) -> Any:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        bound = original.__get__(self, class_)
        return handler(partial(bound, **kwargs), *args) if args else bound(**kwargs)

    method.__doc__, method.__dict__["overloads"] = original.__doc__, original
    return method
