find_package(CURL REQUIRED)
find_package(nlohmann_json REQUIRED)

trimtab_provider_library(common CURL::libcurl nlohmann_json::nlohmann_json Threads::Threads)
