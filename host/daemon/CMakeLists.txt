trimtab_host_library(daemon host_api host_config host_journal host_loop host_planning host_requests host_shadow
  host_status host_traces Threads::Threads
  PRIVATE spdlog::spdlog)
