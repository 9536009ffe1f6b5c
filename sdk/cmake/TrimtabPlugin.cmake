# trimtab_add_plugin(NAME SOURCE...) builds NAME.so, which exports its entry and nothing else.
function(trimtab_add_plugin name)
  set(exports "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map")
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE Trimtab::sdk)
  target_link_options(${name} PRIVATE "LINKER:--version-script=${exports}")
  set_target_properties(${name} PROPERTIES
    PREFIX ""
    LINK_DEPENDS "${exports}"
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  if(PROJECT_VERSION)
    target_compile_definitions(${name} PRIVATE TRIMTAB_PLUGIN_VERSION="${PROJECT_VERSION}")
  endif()
endfunction()

# trimtab_add_plugin_test(NAME PLUGIN SOURCE...) builds a program in which TRIMTAB_PLUGIN_FILE names the library of the
# target PLUGIN, and has CTest run it. See trimtab/testing.
function(trimtab_add_plugin_test name plugin)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE Trimtab::sdk ${CMAKE_DL_LIBS})
  target_compile_definitions(${name} PRIVATE TRIMTAB_PLUGIN_FILE="$<TARGET_FILE:${plugin}>")
  add_dependencies(${name} ${plugin})
  add_test(NAME ${name} COMMAND ${name})
endfunction()
