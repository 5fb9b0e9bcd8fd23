# Imported targets belong to a folder, and those built from a package's sources to the whole project.
find_package(weft REQUIRED)
