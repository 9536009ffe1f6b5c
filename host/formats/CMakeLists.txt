find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)

trimtab_host_library(formats host_model PRIVATE nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus spdlog::spdlog)
