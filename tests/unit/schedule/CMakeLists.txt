trimtab_test_suite(schedule test_support ${CCTZ} ${CMAKE_DL_LIBS})
add_dependencies(schedule_tests simulator)
