"""The journal cache, on a local or shared disk."""
