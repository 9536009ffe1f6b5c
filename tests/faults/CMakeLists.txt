add_executable(fault_campaign broken.cpp faults.cpp faulty_parts.cpp invariants.cpp main.cpp seed_run.cpp
  shipped_strategies.cpp workload.cpp)
target_link_libraries(fault_campaign PRIVATE test_rig Threads::Threads)
add_dependencies(fault_campaign pacing idle_time consolidation)

if(TRIMTAB_SANITIZE)
  add_test(NAME faults COMMAND fault_campaign 60)
  set_property(TEST faults PROPERTY LABELS suites)
  add_dependencies(suites fault_campaign)
else()
  add_test(NAME faults COMMAND fault_campaign 500)
  # Each of these once found a fault that few seeds reach. A new kind of fault changes what every seed does.
  foreach(seed 13116 24811 26046 28821)
    add_test(NAME faults_seed_${seed} COMMAND fault_campaign 1 ${seed})
  endforeach()
  add_test(NAME faults_broken COMMAND fault_campaign broken)
endif()
