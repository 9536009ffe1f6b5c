cmake_minimum_required(VERSION 3.22)
project(Trimtab VERSION 0.1.0 LANGUAGES C CXX)

option(TRIMTAB_TESTS "Build the tests and benchmarks" OFF)
set(TRIMTAB_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

include(GNUInstallDirs)
include(cmake/BuildSettings.cmake)
include(cmake/Libraries.cmake)

add_subdirectory(sdk)
add_subdirectory(host)
add_subdirectory(planner)
add_subdirectory(tools)
add_subdirectory(policies)
add_subdirectory(plugins)
add_subdirectory(providers)
add_subdirectory(packaging)

# All that `trimtab simulate` needs with the default plugins.
add_custom_target(simulator)
add_dependencies(simulator trimtab sim_cluster sim_provider hybrid accelerators availability priority cost utilization
                 balance schedule pacing idle_time consolidation)

if(TRIMTAB_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
