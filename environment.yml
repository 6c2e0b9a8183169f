# Programs and native libraries. Python packages come from pyproject.toml, through pip.
name: hepdeck
channels:
  - conda-forge
  - nodefaults
dependencies:
  - root_base=6.40
  - xrootd=5
  - libcurl
  - libdeflate
  - python-clang=22
  - pip
  # Building
  - cmake
  - ninja
  - nodejs
  - xxhash
  # Checks
  - clang-format=22
  - clang-tools=22
  - clangxx=22
  - compiler-rt=22
  - doctest
  - krb5
  - minio-server
  - openssh
  - patchelf
  - shellcheck
