trimtab_test_suite(loop test_rig)
