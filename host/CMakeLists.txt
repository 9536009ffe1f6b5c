find_package(spdlog REQUIRED)

# Makes the calling folder's sources the library host_NAME. The other arguments go to target_link_libraries.
function(trimtab_host_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(host_${name} STATIC ${sources})
  target_include_directories(host_${name} PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(host_${name} PUBLIC Trimtab::sdk fmt::fmt ${ARGN})
endfunction()

trimtab_add_subfolders()
