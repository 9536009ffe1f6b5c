find_package(nlohmann_json REQUIRED)

trimtab_default_plugin(local local.cpp process.cpp ray_start.cpp worker.cpp)
target_link_libraries(local PRIVATE nlohmann_json::nlohmann_json)
