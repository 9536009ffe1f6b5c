trimtab_default_plugin(utilization utilization.cpp)
target_link_libraries(utilization PRIVATE fmt::fmt)
