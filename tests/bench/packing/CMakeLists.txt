# The unit tests use the trace and the experiments too.
add_library(packing STATIC trace.cpp experiment.cpp scheduler.cpp fgd.cpp)
target_link_libraries(packing PUBLIC planner_placement PRIVATE tools_traces test_support)

add_executable(gpu_packing_bench ../gpu_packing.cpp plot.cpp)
target_link_libraries(gpu_packing_bench PRIVATE packing)
set_target_properties(gpu_packing_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/..")
add_dependencies(gpu_packing_bench hybrid spread binpack fragmentation)
