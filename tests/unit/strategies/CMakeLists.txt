trimtab_test_suite(strategies test_support ${CMAKE_DL_LIBS})
add_dependencies(strategies_tests simulator spread)
