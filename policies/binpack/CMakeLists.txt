trimtab_default_plugin(binpack binpack.cpp)
