file(GLOB sources CONFIGURE_DEPENDS *.cpp)
trimtab_default_plugin(pacing ${sources})
target_link_libraries(pacing PRIVATE fmt::fmt)
