# Compiling it is the test.
add_library(abi_layout OBJECT abi_layout.c)
target_link_libraries(abi_layout PRIVATE Trimtab::sdk)

add_test(NAME installed_sdk COMMAND "${CMAKE_COMMAND}"
  "-DBUILD_DIR=${PROJECT_BINARY_DIR}"
  "-DEXAMPLE_DIR=${PROJECT_SOURCE_DIR}/examples/plugins"
  "-DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/scratch"
  "-DGENERATOR=${CMAKE_GENERATOR}"
  "-DCOMPILER=${CMAKE_CXX_COMPILER}"
  -P "${CMAKE_CURRENT_SOURCE_DIR}/installed_sdk.cmake")
