find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)

trimtab_host_library(formats host_model host_placement PRIVATE nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus spdlog::spdlog)
