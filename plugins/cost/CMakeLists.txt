trimtab_default_plugin(cost cost.cpp)
