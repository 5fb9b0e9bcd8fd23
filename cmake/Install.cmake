# What `cmake --install` installs, and the archive that `cpack` makes of it.

include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/weft)
set(license_dir ${CMAKE_INSTALL_DATADIR}/licenses/weft)
install(TARGETS weft weft_native EXPORT weft-targets)
if(WEFT_INSTALL_COMPILED)
  set_target_properties(weft_compiled PROPERTIES EXCLUDE_FROM_ALL OFF)
  install(TARGETS weft_compiled EXPORT weft-targets)
endif()
install(DIRECTORY src DESTINATION ${package_dir})
install(FILES cmake/Compiled.cmake DESTINATION ${package_dir})
install(EXPORT weft-targets NAMESPACE weft:: DESTINATION ${package_dir})
install(DIRECTORY include/weft DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES LICENSE DESTINATION ${license_dir})

# A dependency that only exists inside the build folder would be gone for the package's users, so its headers go along.
set(WEFT_BUNDLE_DIR ${CMAKE_INSTALL_DATADIR}/weft/third_party)
set(WEFT_BUNDLED)
set(WEFT_NOT_BUNDLED xsimd xtensor weft_hana)
set(xtensor_folders xtensor xtl)
set(xsimd_folders xsimd)
set(weft_hana_folders boost/hana)
set(weft_json_folders nlohmann)
foreach(target IN ITEMS ${WEFT_NOT_BUNDLED} ${weft_optional_headers})
  get_target_property(roots ${target} INTERFACE_INCLUDE_DIRECTORIES)
  foreach(root IN LISTS roots)
    cmake_path(IS_PREFIX CMAKE_BINARY_DIR ${root} NORMALIZE is_ours)
    foreach(folder IN LISTS ${target}_folders)
      if(is_ours AND EXISTS ${root}/${folder})
        cmake_path(GET folder FILENAME name)
        install(DIRECTORY ${root}/${folder}/ DESTINATION ${WEFT_BUNDLE_DIR}/${folder})
        install(FILES packaging/licenses/${name}.txt DESTINATION ${license_dir})
        list(APPEND WEFT_BUNDLED ${target})
        list(REMOVE_ITEM WEFT_NOT_BUNDLED ${target})
      endif()
    endforeach()
  endforeach()
endforeach()

# Eigen gets a folder of its own, so that only the targets which need it see it.
if(TARGET weft_eigen)
  get_target_property(root weft_eigen INTERFACE_INCLUDE_DIRECTORIES)
  cmake_path(IS_PREFIX CMAKE_BINARY_DIR ${root} NORMALIZE is_ours)
  if(is_ours)
    install(DIRECTORY ${root}/Eigen DESTINATION ${WEFT_BUNDLE_DIR}/eigen3)
    install(FILES ${root}/unsupported/Eigen/FFT DESTINATION ${WEFT_BUNDLE_DIR}/eigen3/unsupported/Eigen)
    install(DIRECTORY ${root}/unsupported/Eigen/src/FFT DESTINATION ${WEFT_BUNDLE_DIR}/eigen3/unsupported/Eigen/src)
    install(FILES packaging/licenses/eigen.txt DESTINATION ${license_dir})
  endif()
endif()

configure_package_config_file(cmake/weft-config.cmake.in weft-config.cmake INSTALL_DESTINATION ${package_dir}
                              PATH_VARS WEFT_BUNDLE_DIR)
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/weft-config.cmake ${PROJECT_BINARY_DIR}/weft-config-version.cmake cmake/Headers.cmake
              cmake/OpLibrary.cmake cmake/Parts.cmake
        DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME weft-${PROJECT_VERSION}) # headers fit every system
  include(CPack)
endif()
