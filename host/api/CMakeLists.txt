find_package(Boost 1.81 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
find_package(OpenSSL REQUIRED)

trimtab_library(host_api host_config host_reconciling
  PRIVATE Boost::headers OpenSSL::Crypto PkgConfig::prometheus Threads::Threads)
# So that a change to the others does not compile Beast again.
set_source_files_properties(http.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
