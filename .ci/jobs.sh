# shellcheck shell=bash
# What .ci/run installs and runs. Each job_NAME can run alone, and fails at its first failing command.

envs=$PWD/build/envs
export WEFT_TENSORFLOW_PYTHON=$envs/tensorflow/bin/python WEFT_TORCH_PYTHON=$envs/torch/bin/python
export WEFT_ONNX_PYTHON=$envs/onnx/bin/python WEFT_PRETRAINED_PYTHON=$envs/pretrained/bin/python
declare -A environments=(
  [lint]="python=3.11 numpy ruff=0.16 mypy=2.3 actionlint=1 shellcheck=0"
  [gcc]="gxx=16"
  [tensorflow]="python=3.12 tensorflow-cpu=2.19.1 tensorboard setuptools=80"
  [torch]="python=3.12 pytorch-cpu numpy safetensors"
  [onnx]="python=3.12 onnx onnxruntime=1.24=*cpu*"
  [pretrained]="python=3.12 pytorch-cpu timm transformers onnx onnxruntime=1.24=*cpu* pip"
  [windows]="--platform win-64 zlib libpng libjpeg-turbo icu"
  [libcxx]="zlib libpng libjpeg-turbo libzip icu"
)
source .ci/ports.sh

# Installs an environment into build/envs, unless that has been done.
need() {
  local prefix=$envs/$1 packages=${environments[$1]}
  is_installed() { [ "$(cat "$prefix/.packages" 2>/dev/null)" = "$packages" ]; }
  is_installed || (
    flock 9
    is_installed && exit
    rm -rf "$prefix"
    # shellcheck disable=SC2086
    micromamba create -y -q -p "$prefix" --override-channels -c conda-forge $packages && echo "$packages" >"$prefix/.packages"
  ) 9>"$envs/lock"
}

install_tools() {
  local packages=(ccache clang-19 clang-format-19 clang-tidy-22 cmake dataset-fashion-mnist doxygen g++
    g++-aarch64-linux-gnu g++-mingw-w64-x86-64-posix git libc++-19-dev libc++abi-19-dev libclang-rt-19-dev libopenmpi-dev make
    ocl-icd-libopencl1 oclgrind opencl-c-headers openmpi-bin pocl-opencl-icd python3 qemu-user wine wine64 xz-utils)
  if ! dpkg --status "${packages[@]}" >/dev/null 2>&1; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${packages[@]}" >/dev/null
  fi
  mkdir -p "$envs"
  # This also installs build/deps, which all presets share.
  configure_bare -DWEFT_WARNINGS_AS_ERRORS=ON -DWEFT_BUILD_BENCHMARKS=ON
}

# Configures build/ as on a machine with no optional dependency. FindMPI must run and fail, as it does there, since
# it leaves its targets behind.
configure_bare() {
  cmake --preset test -U 'MPI*' -DMPI_SKIP_COMPILER_WRAPPER=ON -DMPI_SKIP_GUESSING=ON \
    -DCMAKE_DISABLE_FIND_PACKAGE_{OpenBLAS,PkgConfig}=ON "$@" | tee build/configure.log
  grep -q 'leaving out weft::mpi' build/configure.log
}

# Only to save time. After a failure here, the job that needs the environment tries again and reports it.
install_ahead() { for name in lint gcc tensorflow torch onnx; do need $name || true; done; }

require_accuracy() { awk '/^test accuracy/ { print; found = $3 } END { exit !(found >= 0.88) }'; }

job_lint() {
  need lint
  local PATH=$envs/lint/bin:$PATH
  git ls-files -z '*.cpp' '*.hpp' '*.ipp' '*.h' ':!single_include' | xargs -0 clang-format-19 --dry-run --Werror
  ruff check
  ruff format --check
  mypy
  shellcheck -x .ci/run .ci/*.sh cmake/wine.sh tests/cpus/run.sh tests/package/*.sh
  actionlint
  python3 scripts/amalgamate.py --check
  python3 scripts/snippets.py --check
  python3 scripts/check_includes.py
  python3 scripts/check_links.py
  python3 scripts/check_version.py
}

# ONNX's operator tests are not part of weft, so they run only where their archive lies beside the checkout.
find_onnx_tests() {
  local archive=../shared/inputs/onnx-node-tests.tar.xz
  if [ -z "${WEFT_ONNX_TESTS:-}" ] && [ -e $archive ]; then
    tar -xf $archive -C build
    export WEFT_ONNX_TESTS=$PWD/build/node
  fi
}

job_test() {
  find_onnx_tests
  cmake --workflow --preset test
}

job_interop() {
  need tensorflow
  need torch
  need onnx
  cmake --workflow --preset interop
}

# It downloads half a gigabyte, and so runs only when it is named.
job_pretrained() {
  need pretrained
  "$WEFT_PRETRAINED_PYTHON" -m pip install -q 'onnxscript>=0.6' # conda-forge's exports ResNet-18 wrongly
  cmake --workflow --preset pretrained
}

job_bench() { cmake --workflow --preset bench; }

job_mpi() {
  cmake --preset mpi -U 'MPI*'
  cmake --workflow --preset mpi
  # Another job shares the cores, so a rank that waits must not spin.
  OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo \
    mpirun --allow-run-as-root --oversubscribe --bind-to none -n 2 \
    build/examples/distributed --data /usr/share/datasets/fashion-mnist | require_accuracy
}

# PoCL stands in for a GPU. It compiles a kernel twice as fast without optimization, and still takes a quarter of a second.
use_pocl() {
  export WEFT_GPU=opencl:cpu POCL_CACHE_DIR=$PWD/build/pocl POCL_MAX_PTHREAD_COUNT=1
  export POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable POCL_WORK_GROUP_METHOD=loops POCL_WORK_GROUP_SPECIALIZATION=0
}

job_gpu() {
  use_pocl
  cmake --preset gpu -U 'MPI*'
  cmake --build build --target gpu ranks -j 2
  ctest --preset gpu --label-exclude every_kernel
  # The ranks compile the same kernels at once, and PoCL can abort if they share its cache.
  POCL_KERNEL_CACHE=0 WEFT_KERNEL_CACHE='' WEFT_TEST_DEVICE=/gpu:0 ctest --preset mpi
}

# It takes half an hour of CPU time, and so runs only when it is named.
job_every_kernel() {
  use_pocl
  cmake --workflow --preset gpu
}

# On all of Fashion-MNIST, and the benchmark's losses.
job_accuracy() {
  need lint
  cmake --build build --target fashion_mlp weft_bench
  build/examples/fashion_mlp --threads 1 --data /usr/share/datasets/fashion-mnist | require_accuracy
  "$envs/lint/bin/python" benchmarks/peers/compare.py --weft build/benchmarks/weft_bench --only weft --rounds 1 --seconds 0.05
}

# Builds and runs only the tests of the core and of the file formats.
test_core() { # preset, further targets
  cmake --preset "$1"
  cmake --build --preset "$1" -j 1 --target core_tests file_tests "${@:2}"
  ctest --preset "$1" -j 1 --tests-regex '^(core_tests|file_tests|windows_.*)$'
}

job_windows_core() {
  need_windows
  test_core windows_dll windows_tests one_binary
  # The job `tidy` does not see the code for Windows.
  local library=/usr/lib/gcc/x86_64-w64-mingw32/12-posix/include/c++
  python3 scripts/tidy.py build/windows --only 'windows_tests|support/windows' \
    --flag={--target=x86_64-w64-mingw32,-Wno-c2y-extensions,-Wno-error,-isystem$library,-isystem$library/x86_64-w64-mingw32}
}

job_libcxx_core() {
  need_libcxx
  test_core libcxx
}

# These two take as long as `test` does, and so run only when they are named.
job_windows() {
  need_windows
  find_onnx_tests
  for preset in windows windows_dll windows_header_only; do cmake --workflow --preset $preset; done
}

job_libcxx() {
  need_libcxx
  find_onnx_tests
  cmake --workflow --preset libcxx
}

job_sse2() { cmake --workflow --preset sse2; }
job_avx512() { cmake --workflow --preset avx512; }
job_neon() { cmake --workflow --preset neon; }
job_asan() { cmake --workflow --preset asan; }
job_tsan() { cmake --workflow --preset tsan; }
job_reference() { python3 scripts/reference.py --check; }
job_package() { tests/package/run.sh; }
job_package_managers() { tests/package/run.sh conan_recipe vcpkg_port; }
job_package_compiled() { tests/package/run.sh conan_compiled vcpkg_compiled fetch_content_compiled; }
job_cpus() { tests/cpus/run.sh; }

job_avx2() {
  need gcc
  cmake --workflow --preset avx2
}

job_headers() {
  # shellcheck disable=SC2046
  python3 scripts/compile_headers.py build/deps/include{,/eigen3} $(mpicxx --showme:incdirs)
  # Header-only, a file compiles only what it uses.
  echo '#include <weft/weft.hpp>' | g++ -std=c++20 -O1 -Iinclude -isystem build/deps/include -x c++ -c - -o build/empty.o
  size build/empty.o | awk 'NR == 2 { print $1, "bytes of code in a file that uses nothing"; exit $1 > 1000 }'
}

# It compiles every importer header-only, and so runs only when it is named.
job_fuzz() {
  cmake --preset fuzz -DWEFT_FUZZ_OPTIMIZATION=-O0 -DWEFT_WARNINGS_AS_ERRORS=ON
  cmake --workflow --preset fuzz
}

# In a folder of its own, since other jobs configure build/ meanwhile.
job_tidy() {
  cmake --preset test -B build/tidy -DCMAKE_PREFIX_PATH="$PWD/build/deps" -DWEFT_BUILD_BENCHMARKS=ON -DWEFT_JOIN_EXAMPLES=OFF
  python3 scripts/tidy.py build/tidy
}
