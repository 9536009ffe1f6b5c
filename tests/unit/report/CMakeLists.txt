trimtab_test_suite(report tools_simulator_report test_support)
add_dependencies(report_tests simulator binpack spread
                 utilization)

foreach(name alone dearest)
  trimtab_add_plugin(fixture_${name} fixtures/${name}.cpp)
  target_compile_options(fixture_${name} PRIVATE -O0)
  set_target_properties(fixture_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY dropped_in)
  add_dependencies(report_tests fixture_${name})
endforeach()
