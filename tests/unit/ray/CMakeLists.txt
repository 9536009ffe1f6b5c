trimtab_test_suite(ray ray_connector)
