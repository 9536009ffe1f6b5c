trimtab_default_plugin(hybrid hybrid.cpp)
