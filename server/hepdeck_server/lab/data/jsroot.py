"""ROOT's own copy of JSROOT.

A canvas in a notebook looks for it at the server's static/build/jsroot.js, and failing that on the internet.
"""

import os
import sys
from pathlib import Path


def directory() -> Path:
    return Path(os.environ.get("ROOTSYS") or sys.prefix, "js")
