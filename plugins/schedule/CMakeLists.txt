find_package(Boost 1.81 REQUIRED)

trimtab_default_plugin(schedule schedule.cpp settings.cpp weekly_times.cpp)
target_link_libraries(schedule PRIVATE Boost::headers fmt::fmt ${CCTZ})
