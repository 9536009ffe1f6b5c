find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

trimtab_host_library(formats host_model host_placement
  PRIVATE ${CSV_LIBRARY} nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus spdlog::spdlog)
