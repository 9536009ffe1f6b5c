# Compiling it is the test. tests/live/test_abi.py has the rest.
add_library(abi_layout OBJECT layout.c)
target_link_libraries(abi_layout PRIVATE Trimtab::sdk)
target_compile_options(abi_layout PRIVATE -Wpadded)
