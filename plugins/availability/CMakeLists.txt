trimtab_default_plugin(availability availability.cpp)
target_link_libraries(availability PRIVATE fmt::fmt)
