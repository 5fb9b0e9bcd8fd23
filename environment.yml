# What CMake takes from conda-forge, into build/deps, when it cannot find a dependency.
name: weft
channels:
  - conda-forge
  - nodefaults
dependencies:
  - xtensor=0.27.1
  - xsimd=13.2
  - eigen=5.0
  - libboost-headers
  - catch2=3.16
  - nlohmann_json
  - zlib
  - libpng
  - libjpeg-turbo
  - libzip
  - icu
  - cli11
  - indicators
