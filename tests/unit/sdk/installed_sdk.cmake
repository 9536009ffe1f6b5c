# Installs Trimtab, moves the installation, builds the example plugin against it, and sees the plugin change a plan.
cmake_minimum_required(VERSION 3.22)

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY "${SCRATCH}/plugins" COMMAND_ERROR_IS_FATAL ANY
                  OUTPUT_VARIABLE output ECHO_OUTPUT_VARIABLE)
  set(output "${output}" PARENT_SCOPE)
endfunction()

function(expect_purchase config expected)
  run("${CMAKE_COMMAND}" -E env --unset=TRIMTAB_PLUGIN_PATH "XDG_DATA_HOME=${SCRATCH}"
      "${prefix}/bin/trimtab" plan --config ${config} --snapshot snapshot.json --format json)
  string(JSON type GET "${output}" launch 0 type)
  string(JSON count GET "${output}" launch 0 count)
  if(NOT "${count} ${type}" STREQUAL expected)
    message(FATAL_ERROR "${config} bought ${count} ${type}, not ${expected}")
  endif()
endfunction()

set(prefix "${SCRATCH}/moved prefix")
file(REMOVE_RECURSE "${SCRATCH}")
file(COPY "${EXAMPLE_DIR}" DESTINATION "${SCRATCH}" PATTERN build EXCLUDE)
run("${CMAKE_COMMAND}" --install "${BUILD_DIR}" --prefix "${SCRATCH}/installed")
file(RENAME "${SCRATCH}/installed" "${prefix}")

run("${CMAKE_COMMAND}" -S . -B build -G "${GENERATOR}" "-DCMAKE_CXX_COMPILER=${COMPILER}"
    "-DCMAKE_PREFIX_PATH=${prefix}")
run("${CMAKE_COMMAND}" --build build)
expect_purchase(trimtab.toml "2 reserved")

file(READ "${SCRATCH}/plugins/trimtab.toml" config)
string(REGEX MATCH "\\[node_types.*" node_types "${config}")
file(WRITE "${SCRATCH}/plugins/default.toml" "${node_types}")
expect_purchase(default.toml "2 spot")

file(REMOVE_RECURSE "${SCRATCH}")
