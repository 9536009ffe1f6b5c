trimtab_host_library(conformance host_config host_daemon host_planning Threads::Threads PRIVATE spdlog::spdlog)
