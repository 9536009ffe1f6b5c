trimtab_host_library(config host_formats host_loading PRIVATE spdlog::spdlog)
