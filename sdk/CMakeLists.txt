add_library(trimtab_sdk INTERFACE)
add_library(Trimtab::sdk ALIAS trimtab_sdk)
target_include_directories(trimtab_sdk INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_compile_features(trimtab_sdk INTERFACE cxx_std_20)

include(cmake/TrimtabPlugin.cmake)
