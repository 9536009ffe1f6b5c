trimtab_default_plugin(tpu node_request.cpp shape.cpp tpu.cpp)
target_link_libraries(tpu PRIVATE provider_google)
