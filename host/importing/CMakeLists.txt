find_package(yaml-cpp REQUIRED)

trimtab_host_library(importing host_formats PRIVATE host_config yaml-cpp)
# In one unit with the others, clang-tidy takes the library's declaration of Node for a misplaced one of ours.
set_source_files_properties(yaml.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
