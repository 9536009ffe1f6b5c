trimtab_host_library(model)
