add_library(trimtab_sdk INTERFACE)
add_library(Trimtab::sdk ALIAS trimtab_sdk)
target_include_directories(trimtab_sdk INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_compile_features(trimtab_sdk INTERFACE cxx_std_20)

include(cmake/TrimtabPlugin.cmake)

# The package names every file relative to itself, so an installation can be moved.
include(CMakePackageConfigHelpers)
set(package_dir lib/cmake/Trimtab)
set(version_file "${CMAKE_CURRENT_BINARY_DIR}/TrimtabConfigVersion.cmake")
write_basic_package_version_file("${version_file}" COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
set_target_properties(trimtab_sdk PROPERTIES EXPORT_NAME sdk)

install(DIRECTORY include/trimtab DESTINATION include)
install(TARGETS trimtab_sdk EXPORT TrimtabTargets INCLUDES DESTINATION include)
install(EXPORT TrimtabTargets NAMESPACE Trimtab:: DESTINATION "${package_dir}")
install(FILES cmake/TrimtabConfig.cmake cmake/TrimtabPlugin.cmake cmake/plugin.map "${version_file}"
        DESTINATION "${package_dir}")
