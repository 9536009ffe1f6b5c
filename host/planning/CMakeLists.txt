find_package(PkgConfig REQUIRED)
pkg_check_modules(CLP REQUIRED IMPORTED_TARGET clp)

trimtab_host_library(planning host_placement PRIVATE PkgConfig::CLP)
file(GLOB cheapest CONFIGURE_DEPENDS cheapest/*.cpp)
target_sources(host_planning PRIVATE ${cheapest})
