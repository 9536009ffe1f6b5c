find_package(SQLite3 REQUIRED)

trimtab_test_suite(daemon host_daemon test_support SQLite::SQLite3)
