trimtab_default_plugin(hybrid hybrid.cpp candidates.cpp ranking.cpp)
