"""The Conan 2 recipe. It packages the checkout that it lies in."""

import re
from pathlib import Path
from typing import Any

from conan import ConanFile
from conan.errors import ConanInvalidConfiguration
from conan.tools.build import check_min_cppstd
from conan.tools.files import copy
from conan.tools.layout import basic_layout

required_conan_version = ">=2.0"


class WeftConan(ConanFile):
    name = "weft"
    description = "TensorFlow 1's programming model as a header-only C++20 library"
    license = "MIT"
    topics = ("machine-learning", "neural-networks", "autodiff", "simd", "header-only")
    package_type = "header-library"
    settings: Any = "os", "arch", "compiler", "build_type"
    options: Any = {"with_io": [True, False], "with_eigen": [True, False]}
    default_options = {"with_io": False, "with_eigen": False, "boost/*:header_only": True}
    options_description = {
        "with_io": "Adds weft::io, with zlib, libpng, libjpeg-turbo, libzip, ICU",
        "with_eigen": "Adds weft::linalg and weft::signal, with Eigen",
    }
    no_copy_source = True

    @property
    def _checkout(self) -> Path:
        return Path(self.recipe_folder).parents[1]

    def set_version(self) -> None:
        project = (self._checkout / "CMakeLists.txt").read_text(encoding="utf-8")
        (self.version,) = re.findall(r"project\(weft VERSION (\S+)", project)

    def export_sources(self) -> None:
        target = Path(self.export_sources_folder, "src")
        copy(self, "LICENSE", self._checkout, target, excludes="*/*")
        copy(self, "*", self._checkout / "include", target / "include")
        copy(self, "OpLibrary.cmake", self._checkout / "cmake", target / "cmake")

    def layout(self) -> None:
        basic_layout(self, src_folder="src")

    def requirements(self) -> None:
        self.requires("xtensor/0.27.1")
        self.requires("xsimd/13.2.0")  # the version that xtensor's recipe pins
        self.requires("boost/1.91.0")
        self.requires("nlohmann_json/[>=3.11 <4]")
        if self.options.with_io:
            self.requires("zlib/[>=1.2.11 <2]")
            self.requires("libpng/[>=1.6 <2]")
            self.requires("libjpeg-turbo/[>=3.0.2 <4]")
            self.requires("libzip/[>=1.7 <2]")
            self.requires("icu/[>=72]")
        if self.options.with_eigen:
            self.requires("eigen/[>=3.4 <6]")

    def package_id(self) -> None:
        self.info.clear()

    def validate(self) -> None:
        check_min_cppstd(self, 20)
        if self.options.with_io and self.settings.os != "Linux":
            raise ConanInvalidConfiguration("with_io needs Linux, for its POSIX calls")

    def build(self) -> None:
        """Headers need no building."""

    def package(self) -> None:
        source, package = Path(self.source_folder), Path(self.package_folder)
        copy(self, "LICENSE", source, package / "licenses")
        copy(self, "*", source / "include", package / "include")
        copy(self, "*", source / "cmake", package / "lib" / "cmake")

    def package_info(self) -> None:
        info = self.cpp_info
        info.set_property("cmake_file_name", "weft")
        # Conan's target for all components at once must not be weft::weft, which forces no flags.
        info.set_property("cmake_target_name", "weft::_all")
        info.set_property("pkg_config_name", "weft-all")
        info.set_property("cmake_build_modules", ["lib/cmake/OpLibrary.cmake"])

        headers = ["xsimd::xsimd", "xtensor::xtensor", "boost::headers"]
        core = self._component("weft", [*headers, "nlohmann_json::nlohmann_json"])
        core.set_property("pkg_config_name", "weft")
        if self.settings.os in ("Linux", "FreeBSD"):
            core.system_libs = ["m", "pthread"]
        native = self._component("native", ["weft"])
        if self.settings.compiler in ("gcc", "clang", "apple-clang"):
            native.cxxflags = ["-march=native"]
        if self.options.with_io:
            images = ["libpng::libpng", "libjpeg-turbo::jpeg"]
            self._component("io", ["weft", "zlib::zlib", *images, "libzip::libzip", "icu::icu-uc"])
        if self.options.with_eigen:
            for name in ("linalg", "signal"):
                self._component(name, ["weft", "eigen::eigen"])

    def _component(self, name: str, requires: list[str]) -> Any:
        component = self.cpp_info.components[name]
        component.set_property("cmake_target_name", f"weft::{name}")
        component.requires = requires
        component.bindirs = []
        component.libdirs = []
        return component
