# CPack runs this on the installed files, before it packs them.
cmake_minimum_required(VERSION 3.22)

set(prefix "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}")
if(CPACK_GENERATOR STREQUAL "DEB")
  # What Debian's policy asks for.
  execute_process(COMMAND gzip -9n "${prefix}/share/man/man1/trimtab.1" COMMAND_ERROR_IS_FATAL ANY)
  file(WRITE "${prefix}/share/doc/trimtab/copyright"
       "Trimtab is under the Apache License 2.0: see /usr/share/common-licenses/Apache-2.0.\n")
else()
  execute_process(COMMAND "${CMAKE_CURRENT_LIST_DIR}/carry-libraries" "${prefix}" COMMAND_ERROR_IS_FATAL ANY)
endif()
