# rattler-build build --recipe packaging/conda -c conda-forge
context:
  version: 0.1.0

package:
  name: tutti
  version: ${{ version }}

source:
  - path: ../..
  # conda-forge lacks protozero, which is only headers. Debian's package is libprotozero-dev.
  - path: ${{ env.get("PROTOZERO_HEADERS", default="/usr/include/protozero") }}
    target_directory: third-party/protozero

build:
  number: 0
  skip: not linux
  script:
    file: build.sh
    env:
      EXTRA_CMAKE_ARGS: ${{ env.get("EXTRA_CMAKE_ARGS", default="") }}
  dynamic_linking:
    # The binaries find each other relative to themselves already, and must not lead a program to this environment's MPI.
    binary_relocation: false

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.25
    - ninja
    - pkg-config
    - pycparser
    - python
    # Only for its header. One environment cannot hold two MPI libraries.
    - openmpi 4.1.*
  host:
    - cli11
    - eigen 3.4.*
    - elfutils
    - fmt 9.*
    - libabseil-static
    - libboost-devel
    - mpich 4.0.*
    - nlohmann_json
    - pugixml
    - tomlplusplus
    - yaml-cpp
    - zstd
    # For libdw's pkg-config file.
    - liblzma-devel
    - zlib
  # Tutti uses whichever MPI library the program has.
  ignore_run_exports:
    from_package:
      - fmt
      - libabseil-static
      - libboost-devel
      - mpich
      - openmpi
      - tomlplusplus

tests:
  - script:
      - tutti --version
      - tutti bench allreduce -np 64 --bytes 1MiB

about:
  license: MIT
  license_file: LICENSE
  summary: Simulate, verify, explain and tune MPI collectives
