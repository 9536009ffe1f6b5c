find_package(tomlplusplus REQUIRED)
find_package(yaml-cpp REQUIRED)

trimtab_library(tools_import host_config PRIVATE tomlplusplus::tomlplusplus yaml-cpp)
# In one unit with the others, clang-tidy takes the library's declaration of Node for a misplaced one of ours.
set_source_files_properties(yaml.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
