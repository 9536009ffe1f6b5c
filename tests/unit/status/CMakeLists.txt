trimtab_test_suite(status host_status test_rig)
