trimtab_default_plugin(hybrid hybrid.cpp candidates.cpp ranking.cpp)
# The index has loops of fixed length that are meant to be unrolled.
target_compile_options(hybrid PRIVATE $<$<CONFIG:Release>:-O3>)
