"""Builds and runs a program with the package, as `conan create` does last."""

import os

from conan import ConanFile
from conan.tools.build import can_run
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout


class TestPackageConan(ConanFile):
    settings = "os", "arch", "compiler", "build_type"
    generators = "CMakeDeps", "VirtualRunEnv"

    def layout(self) -> None:
        cmake_layout(self)

    def requirements(self) -> None:
        self.requires(self.tested_reference_str)

    def generate(self) -> None:
        toolchain = CMakeToolchain(self)
        options = self.dependencies["weft"].options
        toolchain.cache_variables["HEADER_ONLY"] = bool(options.header_only)
        toolchain.cache_variables["WITH_IO"] = bool(options.with_io)
        toolchain.cache_variables["WITH_EIGEN"] = bool(options.with_eigen)
        toolchain.generate()

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def test(self) -> None:
        if can_run(self):
            self.run(os.path.join(self.cpp.build.bindir, "test_package"), env="conanrun")
