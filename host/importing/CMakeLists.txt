find_package(yaml-cpp REQUIRED)

trimtab_host_library(importing host_formats PRIVATE host_config yaml-cpp)
