# Stands in for a port of vcpkg's registry, with the files in the folder `files` beside it.
set(VCPKG_POLICY_EMPTY_PACKAGE enabled) # spares it the checks of a real port
file(COPY "${CMAKE_CURRENT_LIST_DIR}/files/" DESTINATION "${CURRENT_PACKAGES_DIR}")
