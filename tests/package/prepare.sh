# What run.sh's routes start from: a copy of weft, the package managers, and local stand-ins for their registries.

xsimd14=$envs/xsimd14
managers=$envs/package-managers
stand_ins=$work/stand_ins

environment() { # prefix, packages
  [ -d "$1/conda-meta" ] || micromamba create -y -q -p "$1" --override-channels -c conda-forge "${@:2}"
}

make_repository() { # folder
  git -C "$1" init -q -b main
  git -C "$1" add -A
  git -C "$1" -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -q -m Copy
}

# A repository of its own, so that even a git URL gives the changes that are not committed yet.
copy_checkout() {
  mkdir "$weft"
  git -C "$checkout" ls-files -z --cached --others --exclude-standard |
    tar -C "$checkout" --null --ignore-failed-read -T - -c | tar -C "$weft" -x
  make_repository "$weft"
}

stand_in() { # name, patterns in build/deps
  mkdir -p "$stand_ins/$1"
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

# The versions are conan-center's.
prepare_conan() {
  prepare_managers
  export CONAN_HOME=$PWD/home STAND_INS=$stand_ins
  conan remote remove '*'
  conan profile detect
  for reference in xtl/0.8.0 xsimd/13.2.0 xtensor/0.27.1 boost/1.91.0 zlib/1.3.2 libpng/1.6.58 libjpeg-turbo/3.2.0 \
    nlohmann_json/3.12.0 libzip/1.11.4 icu/78.1 eigen/5.0.1; do
    conan export "$weft/tests/package/stand_ins/conan_recipe.py" --name "${reference%/*}" --version "${reference#*/}"
  done
}

port() { # name, dependencies in JSON, folders with its files
  mkdir -p "ports/$1/files"
  cp "$weft/tests/package/stand_ins/portfile.cmake" "ports/$1"
  echo "{\"name\": \"$1\", \"version\": \"0\", \"dependencies\": [$2]}" >"ports/$1/vcpkg.json"
  [ $# = 2 ] || cp -a "${@:3}" "ports/$1/files"
}

prepare_vcpkg() {
  prepare_managers
  export VCPKG_ROOT=$managers/share/vcpkg VCPKG_FORCE_SYSTEM_BINARIES=1 VCPKG_DISABLE_METRICS=1
  port xsimd "" "$xsimd14"/{include,share}
  port xtensor '"xtl"' "$stand_ins"/xtensor/*
  port boost-hana "" "$stand_ins"/boost/*
  port libpng '"zlib"' "$stand_ins"/libpng/*
  port nlohmann-json "" "$stand_ins"/nlohmann_json/*
  for name in xtl zlib libjpeg-turbo libzip icu; do port $name "" "$stand_ins/$name"/*; done
  port mpi "" # the system's
}
