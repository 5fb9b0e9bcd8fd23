#!/usr/bin/env bash
# Builds weft::compiled by each route and runs one binary on several CPUs, and does the same for header-only files with
# mixed flags. The building machine could run any of their instructions, so the older CPUs are qemu's.
# It needs x86-64, qemu-user, clang 19, and environment.yml's packages in build/deps.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/../.." && pwd)
deps=$checkout/build/deps
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

prints() { # text, command
  local output
  output=$("${@:2}" 2>stderr.log) || output+=" (status $?: $(tail -n 3 stderr.log))"
  [ "$output" = "$1" ] || { echo "error: expected '$1' from ${*:2}, but got '$output'" >&2 && exit 1; }
}

nehalem=(qemu-x86_64 -cpu Nehalem)
haswell=(qemu-x86_64 -cpu Haswell)

runs_everywhere() { # program
  prints sse2 "${nehalem[@]}" "$1"
  prints fma3+avx2 "${haswell[@]}" "$1"
  prints fma3+avx2 env WEFT_INSTRUCTION_SET=avx512 "${haswell[@]}" "$1"
  prints sse2 env WEFT_INSTRUCTION_SET=sse2 "$1"
  if grep -q avx512bw /proc/cpuinfo; then prints avx512bw "$1"; fi
}

# Without optimization nothing is inlined, so every function that two copies could share is there to be mixed up.
configure() { # build folder, CMake options
  cmake -S "$checkout/tests/cpus" -B "$1" -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE=-O0 \
    "-DCMAKE_PREFIX_PATH=$deps;$work/prefix" "${@:2}"
}

echo "A subproject, static"
configure subproject "-DWEFT_FOLDER=$checkout" -DWEFT_INSTALL=ON
cmake --build subproject --target one_binary mixed_flags mixed_flags_shared
runs_everywhere subproject/one_binary
prints "WEFT_INSTRUCTION_SET is 'avx3', but weft was built for sse2, avx2, avx512" \
  env WEFT_INSTRUCTION_SET=avx3 subproject/one_binary

echo "Header-only, with mixed flags"
for program in subproject/mixed_flags{,_shared}; do
  prints narrow "${nehalem[@]}" "$program"
  prints "narrow wide" "${haswell[@]}" "$program"
done

echo "Both modes in one program"
if cmake --build subproject --target mixed_modes >mixed.log 2>&1; then echo "error: it links" >&2 && exit 1; fi
grep weft_is_header_only_in_some_files_and_compiled_in_others mixed.log

echo "A package that has the sources"
cmake --install subproject --prefix prefix
configure from_sources -DWEFT_INSTRUCTION_SETS=default -DCMAKE_CXX_COMPILER=clang++-19
cmake --build from_sources
prints sse2 from_sources/one_binary
echo "Two compilers in one program"
if g++ from_sources/CMakeFiles/one_binary.dir/*.o subproject/weft/libweft.a >mixed.log 2>&1; then
  echo "error: it links" >&2 && exit 1
fi
grep -m 1 needs_weft_built_by_clang mixed.log
rm -r prefix

echo "A package that has a shared library"
configure subproject -DBUILD_SHARED_LIBS=ON -DWEFT_INSTALL_COMPILED=ON
cmake --build subproject --target weft_compiled
cmake --install subproject --prefix prefix
configure from_binary
cmake --build from_binary
ldd from_binary/one_binary | grep 'prefix/.*/libweft.so'
runs_everywhere from_binary/one_binary

# It ends in add_subdirectory, so it remains to be seen only that the target is there.
echo "FetchContent"
configure fetched -DWEFT_URL=unused "-DFETCHCONTENT_SOURCE_DIR_WEFT=$checkout"
