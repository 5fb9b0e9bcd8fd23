include("${CMAKE_CURRENT_LIST_DIR}/sources.cmake")
weft_get_sources(SOURCE_PATH)

# The other features only add dependencies: the package defines the target of each part when it finds its libraries.
vcpkg_check_features(OUT_FEATURE_OPTIONS feature_options
    FEATURES
        compiled WEFT_INSTALL_COMPILED
        compiled WEFT_INSTALL_COMPILED_PARTS
)
if(NOT "compiled" IN_LIST FEATURES)
    set(VCPKG_BUILD_TYPE release) # header-only
endif()

vcpkg_cmake_configure(
    SOURCE_PATH "${SOURCE_PATH}"
    OPTIONS
        ${feature_options}
        -DBUILD_TESTING=OFF
        -DWEFT_FETCH_DEPENDENCIES=OFF
        -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON # nothing that is built here calls it
)
vcpkg_cmake_install()
vcpkg_cmake_config_fixup(CONFIG_PATH share/cmake/weft)
vcpkg_copy_pdbs()

file(REMOVE_RECURSE
    "${CURRENT_PACKAGES_DIR}/debug/include"
    "${CURRENT_PACKAGES_DIR}/debug/share"
    "${CURRENT_PACKAGES_DIR}/share/licenses"
)
file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/usage" DESTINATION "${CURRENT_PACKAGES_DIR}/share/${PORT}")
if("io" IN_LIST FEATURES)
    file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/vcpkg-cmake-wrapper.cmake" DESTINATION "${CURRENT_PACKAGES_DIR}/share/${PORT}")
endif()
vcpkg_install_copyright(FILE_LIST "${SOURCE_PATH}/LICENSE")
