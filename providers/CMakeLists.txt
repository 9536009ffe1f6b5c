# Makes the calling folder's sources the library provider_NAME, for code that providers share.
function(trimtab_provider_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(provider_${name} STATIC ${sources})
  target_include_directories(provider_${name} PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(provider_${name} PUBLIC Trimtab::sdk fmt::fmt ${ARGN})
endfunction()

trimtab_add_subfolders()
