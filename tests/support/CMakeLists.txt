add_library(test_support STATIC support.cpp)
target_link_libraries(test_support PUBLIC host_loading)
target_compile_options(test_support PRIVATE -O0)
target_compile_definitions(test_support PRIVATE
  TRIMTAB_PROGRAM="${PROJECT_BINARY_DIR}/bin/trimtab"
  TRIMTAB_DEFAULT_PLUGINS="${PROJECT_BINARY_DIR}/${TRIMTAB_PLUGIN_DIR}")
