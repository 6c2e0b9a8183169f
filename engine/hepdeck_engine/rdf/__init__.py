"""Everything that touches ROOT. Its private package for distributed RDataFrame comes through `distrdf`.

A kernel's entry point is `kernel.frames`, and a runner's is `runner.session`. Importing either checks ROOT here first.
"""

import sys

from hepdeck_engine import versions
from hepdeck_model.errors import InstallationError

try:
    import ROOT
except ImportError as error:
    raise InstallationError(f"{sys.executable} cannot import ROOT: {error}. {versions.HOW_TO_GET_ROOT}") from None

versions.require_root(ROOT.__version__)
if warning := versions.root_warning(ROOT.__version__):
    print(warning, file=sys.stderr)
