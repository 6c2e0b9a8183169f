# Programs and native libraries. Python packages come from pyproject.toml, through pip.
name: hepdeck
channels:
  - conda-forge
  - nodefaults
dependencies:
  - root_base=6.40
  - xrootd=5
  - pip
  # Building
  - cmake
  - ninja
  - nodejs
  - xxhash
  # Checks
  - clang-format=22
  - clang-tools=22
  - doctest
  - krb5
  - openssh
  - patchelf
  - shellcheck
