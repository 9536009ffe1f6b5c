// Tables as people and spreadsheets save them: with commas, semicolons or tabs, and perhaps a title on top.
#pragma once

#include <functional>

#include "host/base/field.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

inline constexpr std::size_t max_csv_mebibytes = 256;
inline constexpr std::size_t max_csv_rows = 2'000'000;
inline constexpr std::size_t max_csv_columns = 256;

struct CsvColumn {
    std::string key;      ///< empty to leave the column unread
    bool numeric = true;  ///< a cell that is not just a number, such as "8GiB", is still given as text
};

struct CsvFormat {
    /// Says how to read each column, given the names of a row that may be the header; or nothing if it is not.
    std::function<std::optional<std::vector<CsvColumn>>(const std::vector<std::string>& names)> recognise;
    std::string header_wanted;  ///< for the message if no row is the header
    char decimal_mark = 0;      ///< '.' or ','; by default the file's own
};

/// Visits each row that is not empty, as a table without the empty cells. Throws InputError.
void read_csv(const std::filesystem::path& file, const CsvFormat& format,
              const std::function<void(const Field& row)>& visit);

}  // namespace trimtab::tools
