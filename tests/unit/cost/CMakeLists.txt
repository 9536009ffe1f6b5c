trimtab_test_suite(cost tools_cost test_rig)
