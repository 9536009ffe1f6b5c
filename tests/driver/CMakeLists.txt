find_package(spdlog REQUIRED)

add_executable(provider_driver main.cpp)
target_link_libraries(provider_driver PRIVATE host_config host_daemon spdlog::spdlog)
target_compile_options(provider_driver PRIVATE -O0)
