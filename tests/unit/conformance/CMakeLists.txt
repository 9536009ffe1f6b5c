trimtab_test_suite(conformance test_support)

trimtab_add_plugin(fixture_flawed fixtures/flawed.cpp)
target_compile_options(fixture_flawed PRIVATE -O0)
set_target_properties(fixture_flawed PROPERTIES LIBRARY_OUTPUT_DIRECTORY plugins)
add_dependencies(conformance_tests simulator fixture_flawed local)

# The live tests use it too.
trimtab_add_plugin(fixture_strategy fixtures/strategy.c)
set_target_properties(fixture_strategy PROPERTIES OUTPUT_NAME strategy LIBRARY_OUTPUT_DIRECTORY fixtures)
add_dependencies(conformance_tests fixture_strategy)
