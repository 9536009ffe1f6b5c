file(GLOB sources CONFIGURE_DEPENDS *.cpp)
trimtab_default_plugin(idle_time ${sources})
target_link_libraries(idle_time PRIVATE fmt::fmt)
