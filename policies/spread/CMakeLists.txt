trimtab_default_plugin(spread spread.cpp)
