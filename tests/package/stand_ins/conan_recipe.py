"""Stands in for a conan-center package, under its names, with the files in STAND_INS/<name>."""

import os
from pathlib import Path
from typing import Any

from conan import ConanFile

CMAKE_TARGETS = {
    "xtensor": "xtensor",
    "xsimd": "xsimd",
    "zlib": "ZLIB::ZLIB",
    "libpng": "PNG::PNG",
}
COMPONENTS = {"boost": "headers", "libjpeg-turbo": "jpeg", "icu": "icu-uc", "openmpi": "ompi-c"}
LIBRARIES = {
    "zlib": "z",
    "libpng": "png16",
    "libjpeg-turbo": "jpeg",
    "libzip": "zip",
    "icu": "icuuc",
    "openmpi": "mpi",
}
REQUIREMENTS = {
    "xtensor": ["xtl/0.8.0", "nlohmann_json/3.11.3", "xsimd/13.2.0"],
    "libpng": ["zlib/[>=1.2.11 <2]"],
}


class StandIn(ConanFile):
    options: Any = {"header_only": [True, False]}
    default_options = {"header_only": False}

    def config_options(self) -> None:
        if self.name != "boost":
            del self.options.header_only

    def configure(self) -> None:
        self.package_type = "shared-library" if self.name in LIBRARIES else "header-library"

    def requirements(self) -> None:
        for reference in REQUIREMENTS.get(self.name, []):
            self.requires(reference)

    def package(self) -> None:
        for folder in Path(os.environ["STAND_INS"], self.name).iterdir():
            Path(self.package_folder, folder.name).symlink_to(folder)

    def package_info(self) -> None:
        info = self.cpp_info
        if self.name in COMPONENTS:
            info = info.components[COMPONENTS[self.name]]
        if self.name in CMAKE_TARGETS:
            info.set_property("cmake_target_name", CMAKE_TARGETS[self.name])
        if self.name in LIBRARIES:
            info.libs = [LIBRARIES[self.name]]
        if self.name == "eigen":
            info.includedirs = ["include/eigen3"]
            info.set_property("cmake_file_name", "Eigen3")
            info.set_property("cmake_target_name", "Eigen3::Eigen")
        if self.name == "xtensor":
            info.defines = ["XTENSOR_USE_XSIMD"]
