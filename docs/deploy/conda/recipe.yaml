# From the top of the checkout:
#   rattler-build build --recipe docs/deploy/conda --channel conda-forge
package:
  name: hepdeck
  version: 0.2.0

source:
  path: ../../..

build:
  # The build fetches the lab extension's npm packages, so it needs a network.
  # It is for the XRootD of its host environment alone.
  script: HEPDECK_EVERY_XROOTD=OFF python -m pip install --no-deps --no-build-isolation .

requirements:
  build:
    - ${{ compiler('cxx') }}
    - cmake
    - ninja
    - nodejs
  host:
    - python >=3.12
    - pip
    - hatchling
    - libcurl
    - libdeflate
    - xrootd 5.*
    - xxhash
  run:
    - python
    - python-clang
    - root_base >=6.38
    - bokeh
    - botocore >=1.36
    - cloudpickle
    - cryptography
    - dask-labextension
    - distributed >=2025.3
    - filelock
    - google-crc32c
    - ipykernel
    - jupyterlab >=4.4,<5
    - libdeflate
    - matplotlib >=3.8
    - numpy
    - platformdirs
    - prometheus_client
    - psutil
    - pydantic >=2.10,<3
    - pyelftools
    - requests
    - rich
    - tornado
    - typer
    - uproot
    - python-xxhash
  ignore_run_exports:
    from_package:
      - libdeflate # ROOT's dependencies may hold it at an older version, which also works
      - xxhash # only its header is used

tests:
  - script:
      - hepdeck doctor

about:
  summary: An analysis facility for high-energy physics inside JupyterLab
  license: BSD-3-Clause
  license_file: LICENSE
