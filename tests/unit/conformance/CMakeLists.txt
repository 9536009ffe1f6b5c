trimtab_test_suite(conformance test_support)
target_compile_definitions(conformance_tests PRIVATE FIXTURE_DIR="${CMAKE_CURRENT_BINARY_DIR}/plugins")

trimtab_add_plugin(fixture_flawed fixtures/flawed.cpp)
target_compile_options(fixture_flawed PRIVATE -O0)
set_target_properties(fixture_flawed PROPERTIES LIBRARY_OUTPUT_DIRECTORY plugins)
add_dependencies(conformance_tests trimtab fixture_flawed local sim_provider hybrid)
