trimtab_default_plugin(sim_provider capacity.cpp preemption.cpp sim_provider.cpp)
