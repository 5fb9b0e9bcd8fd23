# shellcheck shell=bash
# The tests' dependencies for Windows and for libc++, each in a prefix below build/envs.

# Unpacks the source of a package of Debian 13, the first release that has Catch2 3, and prints its folder.
debian_source() {
  local folder=$PWD/build/envs/sources mirror
  (
    flock 9
    [ ! -d "$folder/$1" ] || exit 0
    mkdir -p "$folder/lists/partial" && cd "$folder" || exit
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Origin: Debian' | sed -n 1p)
    echo "deb-src $mirror trixie main" >sources.list
    local apt=(apt-get -qq "-oDir::Etc::SourceList=$folder/sources.list" -oDir::Etc::SourceParts=-
      "-oDir::State::Lists=$folder/lists" "-oDir::Cache=$folder" -oAPT::Sandbox::User=root)
    "${apt[@]}" update && "${apt[@]}" source --download-only "$1" && tar xf "$1"_*.orig.tar.?z --one-top-level="$1" --strip-components=1
  ) 9>"$folder.lock" >&2 || return
  echo "$folder/$1"
}

# Without optimization, and as one unit where that works, since compiling is nearly all of their time.
install_source() { # package, prefix, CMake options
  local source
  source=$(debian_source "$1")
  cmake -S "$source" -B "$2/build/$1" "-DCMAKE_INSTALL_PREFIX=$2" "-DCMAKE_PREFIX_PATH=$2" -DBUILD_SHARED_LIBS=OFF "${@:3}"
  cmake --build "$2/build/$1" --target install
}

install_catch2() { # prefix, CMake options
  install_source catch2 "$1" -DCMAKE_CXX_STANDARD=20 -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 \
    -DBUILD_TESTING=OFF -DCATCH_INSTALL_DOCS=OFF "${@:2}"
}

# Libraries that are only headers fit every system.
link_header_libraries() { # prefix
  mkdir -p "$1/include" "$1/share/cmake"
  ln -sfn "$PWD"/build/deps/include/{xtensor,xtl,xsimd,boost,nlohmann,eigen3,CLI,indicators} "$1/include"
  ln -sfn "$PWD"/build/deps/share/cmake/{xtensor,xtl,xsimd} "$1/share/cmake"
}

need_windows() {
  local prefix=$PWD/build/envs/windows/Library toolchain=--toolchain=$PWD/cmake/mingw-wine.cmake
  export WINEDEBUG=-all WINEPREFIX=$PWD/build/envs/wine
  need windows
  [ ! -e "$prefix/.complete" ] || return 0
  link_header_libraries "$prefix"
  install_catch2 "$prefix" "$toolchain"
  install_source libzip "$prefix" "$toolchain" -DBUILD_{TOOLS,REGRESS,OSSFUZZ,EXAMPLES,DOC}=OFF \
    -DENABLE_{BZIP2,LZMA,ZSTD,OPENSSL,GNUTLS,MBEDTLS,WINDOWS_CRYPTO}=OFF
  wineboot --init
  touch "$prefix/.complete"
}

need_libcxx() {
  local prefix=$PWD/build/envs/libcxx
  need libcxx
  [ ! -e "$prefix/.complete" ] || return 0
  link_header_libraries "$prefix"
  install_catch2 "$prefix" -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_CXX_FLAGS=-stdlib=libc++
  touch "$prefix/.complete"
}
