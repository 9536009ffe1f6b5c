find_package(PkgConfig REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

trimtab_test_suite(cloud provider_common test_support PkgConfig::httplib)
