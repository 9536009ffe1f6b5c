trimtab_library(tools_simulator host_config host_loop planner tools_traces PRIVATE ${CCTZ})

trimtab_add_subfolders()
