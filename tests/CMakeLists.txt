find_package(GTest REQUIRED)

# The tests labelled with a target's name need only that target. The sanitizer builds make and run these.
add_custom_target(suites)
add_custom_target(threaded)
# Not ray: ThreadSanitizer cannot see the locks inside Debian's gRPC, and reports every call as a race.
set(threaded_suites cloud daemon local status)
# These start first, so that no core is left to finish one alone. A new build folder has no timings to go by.
set(long_suites simulation)

# Makes the calling folder's sources the GoogleTest program NAME_tests, linked to the given libraries.
function(trimtab_test_suite name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources})
  target_include_directories(${name}_tests PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name}_tests PRIVATE ${ARGN} test_paths GTest::gmock GTest::gtest_main)
  # Optimising test bodies triples their compile time and gains nothing.
  target_compile_options(${name}_tests PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
  if(name IN_LIST long_suites)
    set_property(TEST ${name} PROPERTY COST 100)
  endif()
  add_dependencies(suites ${name}_tests)
  set_property(TEST ${name} APPEND PROPERTY LABELS suites)
  if(name IN_LIST threaded_suites)
    add_dependencies(threaded ${name}_tests)
    set_property(TEST ${name} APPEND PROPERTY LABELS threaded)
  endif()
endfunction()

trimtab_add_subfolders()
