find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp REQUIRED)

trimtab_host_library(journal host_loop host_formats PRIVATE SQLiteCpp SQLite::SQLite3 spdlog::spdlog)
