file(GLOB sources CONFIGURE_DEPENDS *.cpp)
trimtab_default_plugin(kuberay ${sources})
target_link_libraries(kuberay PRIVATE provider_common)
