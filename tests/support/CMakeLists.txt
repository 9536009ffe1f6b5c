add_library(test_support STATIC support.cpp)
target_link_libraries(test_support PUBLIC host_loading)
target_compile_options(test_support PRIVATE -O0)
target_compile_definitions(test_support PRIVATE
  TRIMTAB_PROGRAM="${PROJECT_BINARY_DIR}/bin/trimtab"
  TRIMTAB_DEFAULT_PLUGINS="${PROJECT_BINARY_DIR}/${TRIMTAB_PLUGIN_DIR}")

# Optimised, since the fault campaign spends much of its time here.
add_library(test_rig STATIC rig.cpp)
target_link_libraries(test_rig PUBLIC host_loop host_planning test_support)
add_dependencies(test_rig hybrid accelerators availability priority cost utilization)
