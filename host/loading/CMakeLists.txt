trimtab_host_library(loading host_model PRIVATE spdlog::spdlog)
