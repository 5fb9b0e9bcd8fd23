# shellcheck shell=bash disable=SC2154
# What run.sh's routes start from: a copy of weft, the package managers, and local stand-ins for their registries.

xsimd14=$envs/xsimd14
managers=$envs/package-managers
stand_ins=$work/stand_ins

environment() { # prefix, packages
  [ -d "$1/conda-meta" ] || micromamba create -y -q -p "$1" --override-channels -c conda-forge "${@:2}"
}

git_as_test() { git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false -c tag.gpgsign=false "$@"; }

make_repository() { # folder
  git -C "$1" init -q -b main
  git -C "$1" -c core.compression=0 add -A
  git_as_test -C "$1" commit -q -m Copy
}

# A repository of its own, so that even a git URL gives the changes that are not committed yet.
copy_checkout() {
  mkdir "$weft"
  git -C "$checkout" ls-files -z --cached --others --exclude-standard |
    tar -C "$checkout" --null --ignore-failed-read -T - -c | tar -C "$weft" -x
  make_repository "$weft"
  git_as_test -C "$weft" tag -m Release "v$version"
  git -C "$weft" archive -1 "--prefix=weft-$version/" -o "$sources" HEAD
}

stand_in() { # name, patterns in build/deps
  mkdir -p "$stand_ins/$1"
  # shellcheck disable=SC2068
  (cd "$deps" && cp -a --parents ${@:2} "$stand_ins/$1")
}

# One prefix for each dependency, so that a package that forgets to ask for one does not get it.
prepare_stand_ins() {
  environment "$xsimd14" --no-deps xsimd=14.2
  for name in xtensor xtl xsimd; do stand_in $name include/$name share/cmake/$name; done
  stand_in boost include/boost/hana
  stand_in eigen include/eigen3
  stand_in nlohmann_json include/nlohmann
  # These two come with the libraries that conda-forge links them to.
  stand_in libzip 'include/zip*.h' 'lib/lib'{zip,bz2,crypto}'.so*'
  stand_in icu include/unicode 'lib/lib'{icuuc,icudata}'.so*' 'lib/libstdc++.so.6*'
  stand_in zlib include/{zlib,zconf}.h 'lib/libz.so*'
  stand_in libpng 'include/*png*' 'lib/libpng*.so*'
  stand_in libjpeg-turbo 'include/j*.h' 'lib/libjpeg.so*'
  mkdir -p "$stand_ins/openmpi"
  if [[ $parts == *mpi* ]]; then
    ln -s "$(mpicxx --showme:incdirs | cut -d ' ' -f 1)" "$stand_ins/openmpi/include"
    ln -s "$(mpicxx --showme:libdirs | cut -d ' ' -f 1)" "$stand_ins/openmpi/lib"
  fi
}

# Sends git to local repositories for what cmake/Dependencies.cmake fetches.
prepare_repositories() {
  export GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=2
  export GIT_CONFIG_KEY_0=url.file://$PWD/.insteadOf GIT_CONFIG_VALUE_0=https://github.com/
  export GIT_CONFIG_KEY_1=$GIT_CONFIG_KEY_0 GIT_CONFIG_VALUE_1=https://gitlab.com/
  local pair repository tag
  for pair in xtensor=xtensor-stack/xtensor xtl=xtensor-stack/xtl xsimd=xtensor-stack/xsimd boost=boostorg/hana \
    nlohmann_json=nlohmann/json; do
    repository=${pair#*=}
    tag=$(sed -n "s|.* $repository \(.*\))|\1|p" "$weft/cmake/Dependencies.cmake")
    mkdir -p "$repository.git"
    cp -a "$stand_ins/${pair%=*}/include" "$repository.git"
    make_repository "$repository.git"
    git -C "$repository.git" tag "$tag"
  done
  mkdir libeigen
  cp -a "$stand_ins/eigen/include/eigen3" libeigen/eigen.git
  make_repository libeigen/eigen.git
  git -C libeigen/eigen.git tag "$(sed -n 's|.*libeigen/eigen \(.*\))|\1|p' "$weft/cmake/Dependencies.cmake")"
}

prepare_managers() {
  environment "$managers" python=3.10 conan=2.26 vcpkg=2023.04.15
  PATH=$PATH:$managers/bin # last, to keep the system's CMake
}

conan() { "$managers/bin/conan" "$@"; }
vcpkg() { "$managers/bin/vcpkg" "$@"; }

# The library takes minutes even so: at the -O0 that this compiler insists on, and once for all builds of a route.
prepare_quick_compiler() {
  export CXX=$PWD/quick-clang++ CCACHE_DIR=$PWD/ccache
  cat >"$CXX" <<'END'
#!/usr/bin/env bash
kept=()
for flag; do [[ $flag =~ ^-(O.?|g|DNDEBUG)$ ]] || kept+=("$flag"); done
exec ccache clang++-19 "${kept[@]}"
END
  chmod +x "$CXX"
}

# Leaves only the recipe's folder in ./recipe, far from a checkout.
prepare_conan() {
  prepare_managers
  export CONAN_HOME=$PWD/home STAND_INS=$stand_ins
  mkdir -p home/profiles
  echo '{"remotes": []}' >home/remotes.json
  printf '%s\n' '[settings]' os=Linux "arch=$(uname -m | sed s/aarch64/armv8/)" build_type=Debug compiler=clang \
    compiler.version=19 compiler.cppstd=20 compiler.libcxx=libstdc++11 >home/profiles/default
  "$managers/bin/python" "$weft/tests/package/stand_ins/export.py"
  cp -r "$weft/packaging/conan" recipe
}

port() { # name, dependencies in JSON, folders with its files
  mkdir -p "ports/$1/files"
  cp "$weft/tests/package/stand_ins/portfile.cmake" "ports/$1"
  echo "{\"name\": \"$1\", \"version\": \"0\", \"dependencies\": [$2]}" >"ports/$1/vcpkg.json"
  [ $# = 2 ] || cp -a "${@:3}" "ports/$1/files"
}

# Leaves only the port's folder in ./ports, beside the stand-ins.
prepare_vcpkg() {
  prepare_managers
  export VCPKG_ROOT=$managers/share/vcpkg VCPKG_FORCE_SYSTEM_BINARIES=1 VCPKG_DISABLE_METRICS=1
  port xsimd "" "$xsimd14"/{include,share}
  port xtensor '"xtl"' "$stand_ins"/xtensor/*
  port boost-hana "" "$stand_ins"/boost/*
  port libpng '"zlib"' "$stand_ins"/libpng/*
  port nlohmann-json "" "$stand_ins"/nlohmann_json/*
  for name in xtl zlib libjpeg-turbo icu; do port $name "" "$stand_ins/$name"/*; done
  port eigen3 "" "$stand_ins"/eigen/*
  port mpi "" # the system's
  # Only libzip's own package knows where its library is, as only that knows what a static one must be linked with.
  port libzip "" "$stand_ins/libzip/include"
  mkdir -p ports/libzip/files/share/libzip
  cat >ports/libzip/files/share/libzip/libzip-config.cmake <<END
add_library(libzip::zip SHARED IMPORTED)
set_target_properties(libzip::zip PROPERTIES IMPORTED_LOCATION "$stand_ins/libzip/lib/libzip.so")
END
  cp -r "$weft/packaging/vcpkg/weft" ports
}
