add_executable(fault_campaign broken.cpp faults.cpp faulty_parts.cpp judge.cpp main.cpp trial.cpp)
target_link_libraries(fault_campaign PRIVATE test_rig Threads::Threads)

if(TRIMTAB_SANITIZE)
  add_test(NAME faults COMMAND fault_campaign 150)
else()
  add_test(NAME faults COMMAND fault_campaign 900)
  add_test(NAME faults_broken COMMAND fault_campaign broken)
endif()
