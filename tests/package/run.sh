#!/usr/bin/env bash
# Takes weft by each route of docs/installing.md, outside the checkout, and builds and runs programs with it.
# Usage: run.sh [ROUTE...]. It needs micromamba, clang 19, and environment.yml's packages in build/deps.
# The slow routes go through a package manager or build the compiled library, and run only if they are named.
set -euo pipefail

routes=(installed archive subdirectory fetch_content single_header)
slow_routes=(conan_recipe vcpkg_port fetch_content_compiled conan_compiled vcpkg_compiled)
checkout=$(cd "$(dirname "$0")/../.." && pwd)
deps=$checkout/build/deps
envs=$checkout/build/envs
work=$(mktemp -d)
weft=$work/weft
sources="$work/with a space.tar.gz"
log=$work/log # only a route that fails leaves it
trap '[ ! -e "$log" ] || { cat "$log"; echo "$route failed"; }; rm -rf "$work"' EXIT

# shellcheck source=tests/package/prepare.sh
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

prints() { # text, command
  local output
  output=$("${@:2}")
  [ "$output" = "$1" ] || fail "expected '$1', but the program printed '$output'"
}

# Without optimization, since compiling is nearly all of the time.
configure() {
  cmake -S "$weft/tests/package/consumer" -B consumer -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0 "$@" |
    tee configure.log
}

probes() { # expected output, CMake options
  configure "${@:2}"
  cmake --build consumer
  prints "$version $1" consumer/probe
}

# After `probes`. Most routes leave this out, and show instead that they deliver the same files as those that do it.
trains() { # what it prints for the parts
  cmake --build consumer --target train
  prints "$version trained onnx${1:+ $1}" consumer/train "$onnx"
}

delivers() { # folder with include/, folder with src/
  diff -r "$weft/include/weft" "$1/include/weft"
  diff -r "$weft/src" "$2/src"
}

libraries_are() { # "a binary" or "built here"
  for library in compiled models gpu; do contains configure.log "weft::$library is $1"; done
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
  export CXX=g++
  local found="-DCMAKE_PREFIX_PATH=$xsimd14;$deps"
  cmake -S "$weft" -B build -DBUILD_TESTING=OFF -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON "$found"
  cmake --install build --prefix "$PWD/staged"
  mv staged prefix # a package can be moved
  [ ! -e prefix/share/weft/third_party ] || fail "dependencies that were found are bundled"
  delivers prefix prefix/share/cmake/weft
  probes "xsimd-14 XTENSOR_USE_XSIMD $parts" "$found;$PWD/prefix" -DXTENSOR_USE_XSIMD=ON "-DPARTS=${parts// /;}" \
    "-DWANTED_VERSION=$version;EXACT"
  libraries_are "built here"
  configure -DWANTED_VERSION=0.1 -DPARTS=
  refuses "weft has no component 'audio'" configure -DPARTS=audio
  refuses "weft::io is not available: it needs zlib" configure -DPARTS=io -DCMAKE_DISABLE_FIND_PACKAGE_PNG=ON
  refuses "version: $version" configure -DWANTED_VERSION=99
  refuses "xtensor is missing" configure -DCMAKE_DISABLE_FIND_PACKAGE_xtensor=ON
  refuses "needs WEFT_INSTALL_COMPILED," cmake build -DWEFT_INSTALL_COMPILED_PARTS=ON
}

archive() {
  mkdir build
  ln -s "$deps" build/deps # where weft puts what it obtains itself
  cmake -S "$weft" -B build -DBUILD_TESTING=OFF -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON
  cpack --config build/CPackConfig.cmake
  rm -r build
  tar xf "weft-$version.tar.gz"
  ls "weft-$version"/share/licenses/weft/{LICENSE,eigen.txt,hana.txt,nlohmann.txt,xsimd.txt,xtensor.txt,xtl.txt}
  probes "xsimd-13 linalg signal" "-DCMAKE_PREFIX_PATH=$PWD/weft-$version" "-DPARTS=linalg;signal"
  # The bundled headers are a selection, so these show that it is enough.
  echo '#include <weft/weft.hpp>' | "$CXX" -std=c++20 -DWEFT_COMPILED -E -o /dev/null -x c++ - \
    -include{weft/checkpoint.hpp,weft/linalg.hpp,weft/signal.hpp} \
    -I"weft-$version"/{include,share/weft/third_party{,/eigen3}}
}

subdirectory() {
  probes "xsimd-13 $parts" "-DWEFT_FOLDER=$weft" "-DCMAKE_PREFIX_PATH=$deps" "-DPARTS=${parts// /;}"
  stays_out_of_the_way
  refuses "these are missing: xtensor" configure -DCMAKE_DISABLE_FIND_PACKAGE_xtensor=ON
}

fetch_content() { # further CMake options
  prepare_repositories
  printf '#!/bin/sh\ntouch "%s/conda-ran"\n' "$PWD" >conda
  chmod +x conda
  probes xsimd-13 "-DWEFT_URL=file://$weft" -DWEFT_FETCH_DEPENDENCIES=ON "-DWEFT_CONDA=$PWD/conda" \
    -DCMAKE_DISABLE_FIND_PACKAGE_{xtensor,xsimd,MPI}=ON "$@"
  ls -d consumer/_deps/{xtensor,xtl,xsimd}-src/include
  delivers consumer/_deps/weft-src consumer/_deps/weft-src
  [ ! -e conda-ran ] || fail "weft installs an environment as a subproject"
  stays_out_of_the_way
}

fetch_content_compiled() {
  prepare_quick_compiler
  fetch_content -DCOMPILED=ON -DWEFT_INSTRUCTION_SETS=default
  trains "gpu ops"
}

# Its files are not those of include/, so it has every part compiled.
single_header() {
  local flags=(-std=c++20 -pthread -DXTENSOR_USE_XSIMD -Isingle_include -isystem "$xsimd14/include" -isystem "$deps/include"
    -isystem "$deps/include/eigen3" "-Wl,-rpath,$deps/lib") name
  for name in $parts; do flags+=("-DWITH_${name^^}"); done
  for name in data graph_def lookup plugin summary supervisor; do flags+=(-include "weft/$name.hpp"); done
  cp -r "$weft/single_include" .
  local compiler=("$CXX")
  [[ $parts != *mpi* ]] || compiler=(env "OMPI_CXX=$CXX" mpicxx -DOMPI_SKIP_MPICXX)
  "${compiler[@]}" "${flags[@]}" "$weft/tests/package/consumer/train.cpp" -o train "$deps"/lib/lib{z,png,jpeg,zip,icuuc}.so
  prints "$version trained onnx $parts" ./train "$onnx"
}

git_source() { echo "{\"git\": \"file://$weft\", \"ref\": \"$1\"}"; }

archive_source() { # sha256 or sha512, archive, the file whose checksum is given if that is another
  echo "{\"archive\": \"file://$2\", \"$1\": \"$("$1sum" "${3:-$2}" | cut -d ' ' -f 1)\"}"
}

# The recipe and the port read source.json alike.
refuses_bad_sources() { # source.json, sha256 or sha512, what it says of a wrong checksum, command
  local file=$1 hash=$2 command=("${@:4}")
  refuses "so it needs a source.json" "${command[@]}"
  echo '{"git": ' >"$file"
  refuses "source.json is not JSON" "${command[@]}"
  echo "{\"archive\": \"file://$sources\"}" >"$file"
  refuses "source.json must hold" "${command[@]}"
  git_source no-such-tag >"$file"
  refuses no-such-tag "${command[@]}"
  archive_source "$hash" "$sources" "$onnx" >"$file"
  refuses "$3" "${command[@]}"
  archive_source "$hash" "$PWD/missing.tar.gz" "$sources" >"$file"
  refuses "No such file" "${command[@]}"

  mkdir -p other/include/weft/core
  sed 's/_MAJOR [0-9]*/_MAJOR 99/' "$weft/include/weft/core/version.hpp" >other/include/weft/core/version.hpp
  tar -czf headers.tar.gz other
  archive_source "$hash" "$PWD/headers.tar.gz" >"$file"
  refuses "does not name the sources of weft" "${command[@]}"
  touch other/CMakeLists.txt
  tar -C other -czf newer.tar.gz CMakeLists.txt include # with no folder at its top
  archive_source "$hash" "$PWD/newer.tar.gz" >"$file"
  refuses "but the sources are 99." "${command[@]}"
}

conan_options() { # options
  local all=(with_io=True with_eigen=True "$@")
  [[ $parts != *mpi* ]] || all+=(with_mpi=True)
  options=("${all[@]/#/--options=weft/*:}")
}

conan_consumer() { # CMake options
  conan install "--requires=weft/$version" "${options[@]}" -g CMakeDeps -g CMakeToolchain -of generated
  probes "xsimd-13 XTENSOR_USE_XSIMD $parts" "-DCMAKE_TOOLCHAIN_FILE=$PWD/generated/conan_toolchain.cmake" \
    "-DPARTS=${parts// /;}" "-DWANTED_VERSION=$version" "$@"
}

conan_recipe() {
  prepare_conan
  conan_options
  local create=(conan create --build=missing --test-folder=) package count=0
  # The same sources, whichever way they come.
  "${create[@]}" "$weft/packaging/conan"
  refuses_bad_sources recipe/source.json sha256 "hash failed" "${create[@]}" recipe
  archive_source sha256 "$sources" >recipe/source.json
  "${create[@]}" recipe
  git_source "v$version" >recipe/source.json
  "${create[@]}" recipe "${options[@]}"
  for package in home/p/b/weft*/p/include; do
    delivers "$package/.." "$package/../share/cmake/weft"
    count=$((count + 1))
  done
  [ $count = 3 ] || fail "there are $count packages, not 3"

  conan_consumer
  libraries_are "built here"
  configure -DPARTS= # the parts are left to the single header's route
  trains
  cmake --build consumer --target ops
  nm -D consumer/ops.so | grep 'T weft_op_library'

  # No option is refused on these systems, and without one there is no library.
  local graph=(conan graph info "--requires=weft/$version" --filter "binary" --filter options)
  "${graph[@]}" -s os=Macos -o 'weft/*:header_only=False' >graph.txt
  if grep -E 'Invalid|zlib/|libpng/|libjpeg|libzip/|icu/|eigen/|openmpi/' graph.txt; then fail "see above"; fi
  "${graph[@]}" -s os=Windows '--options=weft/*:'{header_only=False,shared=True,with_io=True,with_eigen=True} >graph.txt
  if grep -E 'Invalid|openmpi/' graph.txt; then fail "see above"; fi
  contains graph.txt "header_only: True" # Boost's
  refuses "with_mpi is not available on Windows" conan install "--requires=weft/$version" -s os=Windows -o 'weft/*:with_mpi=True'
  refuses "C++ standard (20)" conan install "--requires=weft/$version" -s compiler.cppstd=17
}

conan_compiled() {
  prepare_quick_compiler
  prepare_conan
  archive_source sha256 "$sources" >recipe/source.json
  for shared in False True; do
    conan_options header_only=False shared=$shared instruction_sets=default
    conan create recipe "${options[@]}" --build=missing -c tools.build:jobs=1 2>&1 | tee create.log
    for text in "learned 3" "read a PNG" "took an FFT"; do contains create.log "$text"; done
    conan_consumer -DCOMPILED=ON
    libraries_are "a binary"
    trains "$parts gpu ops"
    [ "$(ldd consumer/train | grep -c libweft)" = "$([ $shared = True ] && echo 3 || echo 0)" ] || fail "wrong linkage"
    rm -r consumer generated
  done
}

vcpkg_install() { # package, options
  vcpkg install "$@" --overlay-ports=ports --binarysource=clear --x-install-root=installed \
    --x-buildtrees-root=buildtrees --x-packages-root=packages --downloads-root=downloads 2>&1 | tee install.log || return
  if grep -i 'post-build check' install.log; then fail "the port breaks vcpkg's rules"; fi
}

vcpkg_remove() { vcpkg remove weft "$@" --x-install-root=installed --x-packages-root=packages; }

vcpkg_consumer() { # CMake options
  probes "xsimd-14 $parts" "-DCMAKE_TOOLCHAIN_FILE=$VCPKG_ROOT/scripts/buildsystems/vcpkg.cmake" \
    "-DVCPKG_INSTALLED_DIR=$PWD/installed" "-DPARTS=${parts// /;}" "-DWANTED_VERSION=$version" "$@"
}

vcpkg_port() {
  prepare_vcpkg
  # The same sources, whichever way they come.
  vcpkg_install weft "--overlay-ports=$weft/packaging/vcpkg"
  delivers installed/*-linux installed/*-linux/share/weft
  if grep -E '^Package: (zlib|lib|icu|eigen|mpi|nlohmann)' -r installed/vcpkg; then fail "the core needs these"; fi
  grep '^Package: xtensor' -r installed/vcpkg
  vcpkg_remove
  refuses_bad_sources ports/weft/source.json sha512 "Actual hash" vcpkg_install weft
  git_source "v$version" >ports/weft/source.json
  vcpkg_install weft
  delivers installed/*-linux installed/*-linux/share/weft
  vcpkg_remove
  archive_source sha512 "$sources" >ports/weft/source.json
  vcpkg_install "weft[${parts// /,}]"
  delivers installed/*-linux installed/*-linux/share/weft
  contains install.log "weft provides CMake targets"
  vcpkg_consumer
  libraries_are "built here"

  for triplet in x64-windows x64-mingw-dynamic arm64-osx; do
    vcpkg_install "weft[compiled,io,linalg,signal]:$triplet" --dry-run
  done
  refuses "is only supported on" vcpkg_install "weft[mpi]:x64-windows" --dry-run
}

vcpkg_compiled() {
  prepare_quick_compiler
  prepare_vcpkg
  git_source "$(git -C "$weft" rev-parse HEAD)" >ports/weft/source.json
  mkdir triplets
  local options=(--triplet=test --overlay-triplets=triplets) linkage type
  for linkage in static dynamic; do
    printf 'set(%s)\n' "VCPKG_TARGET_ARCHITECTURE x64" "VCPKG_CMAKE_SYSTEM_NAME Linux" "VCPKG_CRT_LINKAGE dynamic" \
      "VCPKG_LIBRARY_LINKAGE $linkage" "VCPKG_CMAKE_CONFIGURE_OPTIONS -DWEFT_INSTRUCTION_SETS=default" >triplets/test.cmake
    VCPKG_MAX_CONCURRENCY=1 vcpkg_install "weft[compiled,${parts// /,}]" "${options[@]}"
    for type in Debug Release; do
      vcpkg_consumer -DCOMPILED=ON -DVCPKG_TARGET_TRIPLET=test -DCMAKE_BUILD_TYPE=$type
      libraries_are "a binary"
      trains "$parts gpu ops"
      contains consumer/CMakeFiles/train.dir/link.txt \
        "test/$([ $type = Release ] || echo debug/)lib/libweft_models.$([ $linkage = static ] && echo a || echo so)"
      rm -r consumer
    done
    vcpkg_remove "${options[@]}"
  done
}

for route; do
  [[ " ${routes[*]} ${slow_routes[*]} " == *" $route "* ]] || fail "no route '$route'; there are: ${routes[*]} ${slow_routes[*]}"
done
[ $# = 0 ] || routes=("$@")
[ -d "$deps/include/xtensor" ] || fail "$deps lacks environment.yml's packages; run cmake --preset test first"

parts="io linalg signal mpi"
if ! command -v mpicxx >/dev/null; then
  echo "There is no mpicxx, so weft::mpi is not tried."
  parts=${parts% mpi}
fi
export OMPI_MCA_btl=self OMPI_MCA_ess_singleton_isolated=1 # one rank needs no network
export WEFT_GPU=none CXX=clang++-19                        # clang compiles the programs in half the time of g++

version=$(awk '/^#define WEFT_VERSION_/ { print $3 }' "$checkout/include/weft/core/version.hpp" | paste -s -d .)
onnx=$weft/examples/data/classifier/classifier.onnx
copy_checkout
prepare_stand_ins

for route in "${routes[@]}"; do
  mkdir "$work/$route"
  TIMEFORMAT="$route took %0R s, and %0U + %0S s of CPU time"
  time {
    (
      cd "$work/$route"
      "$route"
    ) >"$log" 2>&1
  }
  rm "$log"
done
echo "All passed."
