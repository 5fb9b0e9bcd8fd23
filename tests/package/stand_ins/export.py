"""Puts the stand-ins into Conan's cache, in one process. The versions are conan-center's."""

from pathlib import Path

from conan.api.conan_api import ConanAPI

REFERENCES = """
    boost/1.91.0 eigen/5.0.1 icu/78.1 libjpeg-turbo/3.2.0 libpng/1.6.58 libzip/1.11.4
    nlohmann_json/3.11.3 nlohmann_json/3.12.0 openmpi/4.1.8 xsimd/13.2.0 xtensor/0.27.1 xtl/0.8.0
    zlib/1.3.2
"""

if __name__ == "__main__":
    api = ConanAPI()
    for reference in REFERENCES.split():
        name, version = reference.split("/")
        api.export.export(str(Path(__file__).with_name("conan_recipe.py")), name, version)
