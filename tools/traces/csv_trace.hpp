#pragma once

#include <filesystem>

#include "tools/traces/trace.hpp"

namespace trimtab::tools {

struct CsvTraceOptions {
    std::vector<std::string> ignore;  ///< columns
    char decimal_mark = 0;
    std::string gpu_label = "ray.io/accelerator-type";  ///< what openb's `gpu_spec` selects on
    bool keep_unscheduled = false;                      ///< openb's pods that never ran
};

/// Reads Trimtab's own columns or those of Alibaba's openb trace, as the header shows. Throws InputError.
Trace read_csv_trace(const std::filesystem::path& file, const CsvTraceOptions& options = {});

}  // namespace trimtab::tools
