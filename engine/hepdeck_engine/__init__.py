"""Runs RDataFrame on any executor. Knows no batch system and no Jupyter; only the `rdf` subpackage imports ROOT.

A folder named kernel, worker, runner or reader holds code that runs in that process. The other modules are shared.
"""
