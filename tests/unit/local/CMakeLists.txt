trimtab_test_suite(local host_loading test_support)
add_dependencies(local_tests local)
