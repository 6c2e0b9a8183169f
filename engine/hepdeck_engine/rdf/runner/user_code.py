"""Loads the user's C++, files and initialization into a runner."""

import sys
from pathlib import Path

import ROOT

from hepdeck_engine.own_modules import OwnModuleFinder
from hepdeck_engine.rdf.interpreter import declare, support
from hepdeck_engine.rdf.runner.initialization import run_initialization
from hepdeck_engine.tasks import UserCode
from hepdeck_model.errors import RunError


def load_user_code(code: UserCode) -> list[str]:
    """Load the code, once for each runner, in its working directory.

    Return the C++ that the initialization declares.
    """
    support("bounds.hxx")
    sys.meta_path.insert(0, OwnModuleFinder(code.modules, dict(code.files), Path.cwd()))
    ROOT.gInterpreter.AddIncludePath(str(Path.cwd()))
    for name in code.headers:
        declare(f'#include "{Path(name).absolute()}"')
    for name in code.libraries:
        if ROOT.gSystem.Load(str(Path(name).absolute())) < 0:
            raise RunError(f"the library {name} cannot be loaded.")
    try:
        declared = run_initialization(code.initialize, dict(code.checked)) if code.initialize else []
    except ModuleNotFoundError as error:
        if why := next((module.why_unsent for module in code.modules if module.name == error.name), None):
            raise RunError(why) from None
        raise
    return declared
