trimtab_host_library(traces host_formats PRIVATE spdlog::spdlog)
