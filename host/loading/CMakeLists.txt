find_package(Boost 1.81 REQUIRED)

trimtab_host_library(loading host_model host_formats PRIVATE Boost::headers spdlog::spdlog ${CMAKE_DL_LIBS})
target_compile_definitions(host_loading PRIVATE BOOST_DLL_USE_STD_FS TRIMTAB_PLUGIN_DIR="${TRIMTAB_PLUGIN_DIR}")
