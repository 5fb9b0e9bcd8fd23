"""The Conan 2 recipe.

It packages the archive or git repository that a file source.json beside it names, and without that
file the checkout that it lies in. docs/installing.md has the format.
"""

import json
import re
import shutil
from pathlib import Path
from typing import Any

from conan import ConanFile
from conan.errors import ConanException, ConanInvalidConfiguration
from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, CMakeDeps, CMakeToolchain, cmake_layout
from conan.tools.files import copy, get, move_folder_contents, rm, rmdir
from conan.tools.scm import Git

required_conan_version = ">=2.1"

SOURCE_FILE = "source.json"
SOURCE_FORMS = '{"archive": URL, "sha256": CHECKSUM} or {"git": URL, "ref": COMMIT_OR_TAG}'
VERSION_HEADER = "include/weft/core/version.hpp"
CMAKE_FOLDER = "share/cmake/weft"


class WeftConan(ConanFile):
    name = "weft"
    version = "0.2.0"
    description = "Trains and runs neural networks in C++20, with TensorFlow 1's programming model"
    license = "MIT"
    topics = ("machine-learning", "neural-networks", "autodiff", "onnx", "simd", "header-only")
    package_type = "library"
    settings: Any = "os", "arch", "compiler", "build_type"
    options: Any = {
        "header_only": [True, False],
        "shared": [True, False],
        "instruction_sets": [None, "ANY"],
        "with_io": [True, False],
        "with_eigen": [True, False],
        "with_mpi": [True, False],
    }
    default_options = {
        "header_only": True,
        "shared": False,
        "instruction_sets": None,
        "with_io": False,
        "with_eigen": False,
        "with_mpi": False,
        "boost/*:header_only": True,
    }
    options_description = {
        "header_only": "False packages weft::compiled, weft::models and weft::gpu as binaries",
        "shared": "Makes those binaries shared libraries",
        "instruction_sets": "The copies of the kernels in those binaries, such as sse2,avx2",
        "with_io": "Adds weft::io, with zlib, libpng, libjpeg-turbo, libzip, ICU and nlohmann/json",
        "with_eigen": "Adds weft::linalg and weft::signal, with Eigen",
        "with_mpi": "Adds weft::mpi, with Open MPI and zlib",
    }
    exports = SOURCE_FILE
    no_copy_source = True

    def _named_source(self) -> dict[str, str]:
        """What source.json holds, or nothing if there is no such file."""
        path = Path(self.recipe_folder, SOURCE_FILE)
        if not path.exists():
            return {}
        try:
            source = json.loads(path.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise ConanException(f"{path} is not JSON: {error}") from error
        if not (
            isinstance(source, dict)
            and set(source) in ({"archive", "sha256"}, {"git", "ref"})
            and all(isinstance(value, str) and value for value in source.values())
        ):
            raise ConanException(f"{path} must hold {SOURCE_FORMS}")
        if "archive" in source and "://" not in source["archive"]:
            raise ConanException(f"{path}: the archive must be a URL, such as file:///folder/name")
        return source

    def export_sources(self) -> None:
        if self._named_source():
            return
        checkout = Path(self.recipe_folder, "..", "..").resolve()
        if not (checkout / VERSION_HEADER).exists():
            raise ConanException(
                f"This recipe is not in a checkout of weft, so it needs a {SOURCE_FILE} beside it, "
                f"with {SOURCE_FORMS}"
            )
        target = Path(self.export_sources_folder, "src")
        for folder in ("cmake", "include", "src"):
            copy(self, "*", checkout / folder, target / folder)
        for name in ("CMakeLists.txt", "LICENSE"):
            shutil.copy(checkout / name, target)

    def source(self) -> None:
        folder = Path(self.source_folder)
        source = self._named_source()
        if "git" in source:
            Git(self).fetch_commit(source["git"], source["ref"])
        elif "archive" in source:
            get(self, source["archive"], sha256=source["sha256"].lower())
            entries = list(folder.iterdir())
            if len(entries) == 1 and entries[0].is_dir():
                move_folder_contents(self, str(entries[0]), str(folder))

        if not all((folder / name).exists() for name in ("CMakeLists.txt", VERSION_HEADER)):
            raise ConanException(f"{SOURCE_FILE} does not name the sources of weft {self.version}")
        header = (folder / VERSION_HEADER).read_text(encoding="utf-8")
        found = ".".join(re.findall(r"#define WEFT_VERSION_\w+ (\d+)", header))
        if found != str(self.version):
            raise ConanException(f"This is for weft {self.version}, but the sources are {found}")

    def configure(self) -> None:
        if self.options.header_only:
            self.options.rm_safe("shared")
            self.options.rm_safe("instruction_sets")

    def layout(self) -> None:
        cmake_layout(self, src_folder="src")

    def requirements(self) -> None:
        # xsimd is the version that xtensor's recipe pins. That also pins nlohmann/json, so it comes
        # before the range for that.
        references = ["xtensor/0.27.1", "xsimd/13.2.0", "boost/1.91.0"]
        if self.options.with_io or self.options.with_mpi:
            references += ["zlib/[>=1.2.11 <2]"]
        if self.options.with_io:
            references += ["libpng/[>=1.6 <2]", "libjpeg-turbo/[>=3.0.2 <4]", "libzip/[>=1.7 <2]"]
            references += ["icu/[>=72]", "nlohmann_json/[>=3.11 <4]"]
        if self.options.with_eigen:
            references += ["eigen/[>=3.4 <6]"]
        if self.options.with_mpi:
            references += ["openmpi/[>=4.1 <6]"]
        # Even beside the binaries, the code that calls these is compiled in the user's files.
        for reference in references:
            self.requires(reference, transitive_headers=True, transitive_libs=True)

    def package_id(self) -> None:
        if self.info.options.header_only:
            self.info.clear()

    def validate(self) -> None:
        check_min_cppstd(self, 20)
        if self.options.with_mpi and self.settings.os == "Windows":
            raise ConanInvalidConfiguration("with_mpi is not available on Windows")

    def generate(self) -> None:
        toolchain = CMakeToolchain(self)
        variables = toolchain.cache_variables
        variables["BUILD_TESTING"] = variables["WEFT_FETCH_DEPENDENCIES"] = False
        variables["WEFT_INSTALL_COMPILED"] = not self.options.header_only
        variables["WEFT_INSTALL_COMPILED_PARTS"] = not self.options.header_only
        variables["CMAKE_INSTALL_DATADIR"] = "share"
        variables["CMAKE_DISABLE_FIND_PACKAGE_MPI"] = True  # nothing that is built here calls it
        if sets := self.options.get_safe("instruction_sets"):
            variables["WEFT_INSTRUCTION_SETS"] = str(sets).replace(",", ";")
        toolchain.generate()
        CMakeDeps(self).generate()

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self) -> None:
        CMake(self).install()
        package = Path(self.package_folder)
        copy(self, "LICENSE", package / "share/licenses/weft", package / "licenses")
        rmdir(self, package / "share/licenses")
        # Conan writes the files that find the package and its dependencies.
        for pattern in ("weft-*.cmake", "Headers.cmake", "Parts.cmake"):
            rm(self, pattern, package / CMAKE_FOLDER)

    def package_info(self) -> None:
        info = self.cpp_info
        info.set_property("cmake_file_name", "weft")
        # Conan's target for all components at once must not be weft::weft, which needs no part.
        info.set_property("cmake_target_name", "weft::_all")
        info.set_property("pkg_config_name", "weft-all")
        info.set_property("cmake_build_modules", [f"{CMAKE_FOLDER}/FromSources.cmake"])

        core = self._component("weft", ["xsimd::xsimd", "xtensor::xtensor", "boost::headers"])
        core.set_property("pkg_config_name", "weft")
        if self.settings.os in ("Linux", "FreeBSD"):
            core.system_libs = ["m", "pthread", "dl"]
        # Those of weft::weft in CMakeLists.txt, which says why.
        if self.settings.compiler == "msvc":
            core.cxxflags = ["/bigobj", "/Zc:preprocessor"]
        elif self.settings.os == "Windows" and self.settings.compiler == "gcc":
            core.cxxflags = ["-Wa,-mbig-obj,-muse-unaligned-vector-move"]
        native = self._component("native", ["weft"])
        if self.settings.compiler in ("gcc", "clang", "apple-clang"):
            native.cxxflags = ["-march=native"]

        if not self.options.header_only:
            self._binary("compiled", "weft", "WEFT_COMPILED", ["weft"])
            self._binary("models", "weft_models", "WEFT_COMPILED_MODELS", ["compiled"])
            self._binary("gpu", "weft_gpu", "WEFT_COMPILED_GPU", ["compiled"])
        if self.options.with_io:
            images = ["libpng::libpng", "libjpeg-turbo::jpeg"]
            formats = ["libzip::libzip", "icu::icu-uc", "nlohmann_json::nlohmann_json"]
            self._component("io", ["weft", "zlib::zlib", *images, *formats])
        if self.options.with_eigen:
            for name in ("linalg", "signal"):
                self._component(name, ["weft", "eigen::eigen"])
        if self.options.with_mpi:
            mpi = self._component("mpi", ["weft", "zlib::zlib", "openmpi::ompi-c"])
            mpi.defines = ["OMPI_SKIP_MPICXX"]  # weft uses only the C interface

    def _component(self, name: str, requires: list[str]) -> Any:
        component = self.cpp_info.components[name]
        component.set_property("cmake_target_name", f"weft::{name}")
        component.requires = requires
        component.bindirs = []
        component.libdirs = []
        return component

    def _binary(self, name: str, library: str, definition: str, requires: list[str]) -> None:
        component = self._component(name, requires)
        component.libs = [library]
        component.defines = [definition]
        component.libdirs = ["lib"]
        if self.options.shared and self.settings.os == "Windows":
            component.bindirs = ["bin"]
