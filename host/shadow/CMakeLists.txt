trimtab_host_library(shadow host_reconciling PRIVATE spdlog::spdlog)
