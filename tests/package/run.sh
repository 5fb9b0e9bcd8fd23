#!/usr/bin/env bash
# Takes weft by each route of docs/installing.md, outside the checkout, and builds and runs a training program.
# Usage: run.sh [ROUTE...]. It needs micromamba, clang 19, and environment.yml's packages in build/deps.
set -euo pipefail

routes=(installed archive subdirectory fetch_content single_header conan_recipe vcpkg_port)
checkout=$(cd "$(dirname "$0")/../.." && pwd)
deps=$checkout/build/deps
envs=$checkout/build/envs
work=$(mktemp -d)
weft=$work/weft
log=$work/log # only a route that fails leaves it
trap '[ ! -e "$log" ] || { cat "$log"; echo "$route failed"; }; rm -rf "$work"' EXIT

source "$checkout/tests/package/prepare.sh"

fail() {
  echo "error: $*" >&2
  exit 1
}

contains() { grep -F -- "$2" "$1" || fail "'$2' is not in: $(cat "$1")"; } # file, text

# A command must fail with this text.
refuses() { # text, command
  if "${@:2}" >refusal.log 2>&1; then fail "this should have failed: ${*:2}"; fi
  tr -s ' \n' ' ' <refusal.log >refusal.txt # CMake wraps its messages
  contains refusal.txt "$1"
}

prints() { # text, program
  local output
  output=$("$2")
  [ "$output" = "$1" ] || fail "expected '$1', but the program printed '$output'"
}

# Without optimization, since compiling is nearly all of the time.
configure() { cmake -S "$weft/tests/package/consumer" -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0 "$@"; }

trains() { # expected output, CMake options
  configure -B consumer "${@:2}"
  cmake --build consumer
  prints "$1" consumer/train
}

# As a subproject, weft adds no object file, test or installed file to its parent.
stays_out_of_the_way() {
  [ "$(find consumer -name '*.cpp.o' | wc -l)" = 1 ] || fail "weft compiles files of its own"
  ctest --test-dir consumer -N >tests.txt
  contains tests.txt "Total Tests: 0"
  cmake --install consumer --prefix "$PWD/prefix"
  [ ! -e prefix ] || fail "weft installs itself with its parent"
}

installed() {
  local found="-DCMAKE_PREFIX_PATH=$xsimd14;$deps"
  cmake -S "$weft" -B build -DBUILD_TESTING=OFF "$found"
  cmake --install build --prefix "$PWD/staged"
  mv staged prefix # a package can be moved
  [ ! -e prefix/share/weft/third_party ] || fail "dependencies that were found are bundled"
  found+=";$PWD/prefix"
  trains "xsimd-14 XTENSOR_USE_XSIMD trained ${parts/;/ }" "$found" -DXTENSOR_USE_XSIMD=ON "-DPARTS=$parts"
  refuses "weft::io is not available" configure -B consumer -DCMAKE_DISABLE_FIND_PACKAGE_PNG=ON
  refuses "xtensor is missing" configure -B consumer -DCMAKE_DISABLE_FIND_PACKAGE_xtensor=ON
}

archive() {
  mkdir build
  ln -s "$deps" build/deps # where weft puts what it obtains itself
  cmake -S "$weft" -B build -DBUILD_TESTING=OFF
  cpack --config build/CPackConfig.cmake
  rm -r build
  tar xf "weft-$version.tar.gz"
  ls "weft-$version"/share/licenses/weft/{LICENSE,eigen.txt,hana.txt,nlohmann.txt,xsimd.txt,xtensor.txt,xtl.txt}
  trains "xsimd-13 trained" "-DCMAKE_PREFIX_PATH=$PWD/weft-$version"
}

subdirectory() {
  trains "xsimd-13 trained ${parts/;/ }" "-DWEFT_FOLDER=$weft" "-DCMAKE_PREFIX_PATH=$deps" "-DPARTS=$parts"
  stays_out_of_the_way
  refuses "these are missing: xtensor" configure -B consumer -DCMAKE_DISABLE_FIND_PACKAGE_xtensor=ON
}

fetch_content() {
  prepare_repositories
  local options=("-DWEFT_URL=file://$weft" -DWEFT_FETCH_DEPENDENCIES=ON)
  options+=(-DCMAKE_DISABLE_FIND_PACKAGE_{xtensor,xsimd}=ON)
  printf '#!/bin/sh\ntouch "%s/conda-ran"\n' "$PWD" >conda
  chmod +x conda
  trains "xsimd-13 trained" "${options[@]}" "-DWEFT_CONDA=$PWD/conda"
  ls -d consumer/_deps/{xtensor,xtl,xsimd}-src/include
  [ ! -e conda-ran ] || fail "weft installs an environment as a subproject"
  stays_out_of_the_way
}

single_header() {
  local compiler=("${CXX:-c++}" -DWITH_IO) header
  [[ $parts != *mpi* ]] || compiler=(mpicxx -DWITH_IO -DWITH_MPI -DOMPI_SKIP_MPICXX)
  cp -r "$weft/single_include" .
  for header in checkpoint data graph_def model plugin summary supervisor; do compiler+=(-include "weft/$header.hpp"); done
  "${compiler[@]}" -std=c++20 -pthread -DXTENSOR_USE_XSIMD -Isingle_include -isystem "$xsimd14/include" \
    -isystem "$deps/include" "$weft/tests/package/consumer/train.cpp" -o train \
    "$deps"/lib/lib{z,png,jpeg,zip,icuuc}.so "-Wl,-rpath,$deps/lib"
  prints "xsimd-14 XTENSOR_USE_XSIMD trained ${parts/;/ }" ./train
}

conan_recipe() {
  prepare_conan
  local recipe=$weft/packaging/conan options=(--no-remote -s compiler.cppstd=20 -s build_type=Debug)
  conan create "$recipe" "${options[@]}" -o "weft/*:with_io=True" -o "weft/*:with_eigen=True" --build=missing \
    -c "tools.build:cxxflags=['-g0']" 2>&1 | tee create.log
  contains create.log "learned 3"
  contains create.log "read a PNG"
  contains create.log "took an FFT"
  grep -r -e -DXTENSOR_USE_XSIMD "$recipe/test_package/build" || fail "XTENSOR_USE_XSIMD was off"

  conan graph info "--requires=weft/$version" "${options[@]}" --filter options >graph.txt
  contains graph.txt "header_only: True"
  if grep -E 'zlib|libpng|libjpeg|libzip|icu/' graph.txt; then fail "weft needs libraries without with_io"; fi
  refuses "C++ standard (20)" conan install "--requires=weft/$version" --no-remote -s compiler.cppstd=17
}

vcpkg_port() {
  prepare_vcpkg
  vcpkg install "weft[${parts/;/,}]" "--overlay-ports=$weft/packaging/vcpkg" --overlay-ports=ports \
    --no-downloads --binarysource=clear --x-install-root=installed --x-buildtrees-root=buildtrees \
    --x-packages-root=packages --downloads-root=downloads 2>&1 | tee install.log
  contains install.log "weft provides CMake targets"
  if grep -i 'post-build check' install.log; then fail "the port breaks vcpkg's rules"; fi
  ls installed/vcpkg/info/weft_"$version"_*.list # the port repeats the project's version
  trains "xsimd-14 trained ${parts/;/ }" "-DCMAKE_TOOLCHAIN_FILE=$VCPKG_ROOT/scripts/buildsystems/vcpkg.cmake" \
    "-DVCPKG_INSTALLED_DIR=$PWD/installed" "-DPARTS=$parts"
}

for route; do
  [[ " ${routes[*]} " == *" $route "* ]] || fail "no route '$route'; there are: ${routes[*]}"
done
[ $# = 0 ] || routes=("$@")
[ -d "$deps/include/xtensor" ] || fail "$deps lacks environment.yml's packages; run cmake --preset test first"

parts="io;mpi"
if ! command -v mpicxx >/dev/null; then
  echo "There is no mpicxx, so weft::mpi is not tried."
  parts=io
fi
export OMPI_MCA_btl=self OMPI_MCA_ess_singleton_isolated=1 # one rank needs no network

copy_checkout
prepare_stand_ins
version=$(sed -n 's/^project(weft VERSION \([^ ]*\).*/\1/p' "$weft/CMakeLists.txt")

for route in "${routes[@]}"; do
  mkdir "$work/$route"
  started=$SECONDS
  (
    cd "$work/$route"
    # Clang compiles the program in half the time, and the other routes have g++.
    case $route in archive | subdirectory | fetch_content) export CXX=clang++-19 ;; esac
    "$route"
  ) >"$log" 2>&1
  rm "$log"
  echo "$route passed in $((SECONDS - started)) s"
done
