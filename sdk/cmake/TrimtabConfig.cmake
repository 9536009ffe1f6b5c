# find_package(Trimtab) gives the header-only target Trimtab::sdk and the functions in TrimtabPlugin.cmake.
include("${CMAKE_CURRENT_LIST_DIR}/TrimtabTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/TrimtabPlugin.cmake")
