// Questions to the accounts, and their answers as JSON, a table and CSV.
#pragma once

#include <filesystem>

#include "tools/cost/entries.hpp"
#include "trimtab/value.hpp"

namespace trimtab::tools {

struct CostQuery {
    std::string by = "day";
    Seconds since = 0;  ///< the start of an entry
};

/// From `by` and `since`, both optional. Throws InputError, which names an option with `prefix` before it.
CostQuery parse_cost_query(const std::map<std::string, std::string>& options, Seconds now,
                           std::string_view prefix = "");

Value cost_report(const std::filesystem::path& file, const CostQuery& query);

std::string cost_table(const Value& report);
std::string cost_csv(const Value& report);

}  // namespace trimtab::tools
