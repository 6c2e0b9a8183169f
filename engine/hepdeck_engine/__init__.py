"""RDataFrame on any executor. Knows no batch system and no Jupyter; only the `rdf` subpackage imports ROOT."""
