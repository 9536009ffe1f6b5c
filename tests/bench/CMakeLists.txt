add_executable(placement_bench placement.cpp)
target_link_libraries(placement_bench PRIVATE host_placement test_support)
add_dependencies(placement_bench hybrid)

trimtab_add_subfolders()
