file(GLOB sources CONFIGURE_DEPENDS *.cpp)
trimtab_default_plugin(consolidation ${sources})
target_link_libraries(consolidation PRIVATE fmt::fmt)
