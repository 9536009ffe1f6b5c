find_package(Boost 1.81 REQUIRED)
find_package(cpp-jwt REQUIRED)

trimtab_provider_library(google provider_common provider_setup Boost::headers cpp-jwt::cpp-jwt)
