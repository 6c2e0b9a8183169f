"""Runs in the kernel: the dataframes and results that the user holds. `frames` is the entry point."""

import ROOT

# After `hepdeck.use`, the first use of this namespace imports modules of this package, so none may be half loaded.
_ = ROOT.RDF
