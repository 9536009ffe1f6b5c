trimtab_default_plugin(fragmentation fragmentation.cpp demand_mix.cpp device_worth.cpp node_valuation.cpp)
