trimtab_default_plugin(balance balance.cpp)
