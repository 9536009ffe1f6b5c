trimtab_default_plugin(priority priority.cpp)
target_link_libraries(priority PRIVATE fmt::fmt)
