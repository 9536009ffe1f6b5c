trimtab_default_plugin(sim_provider capacity.cpp sim_provider.cpp)
