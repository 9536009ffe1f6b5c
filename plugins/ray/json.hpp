// The few places where Ray speaks JSON.
#pragma once

#include "trimtab/cluster_model.hpp"

namespace trimtab::ray {

/// A top-level number of a JSON object, if the text is one and has it.
std::optional<double> json_number(const std::string& text, const std::string& key);

/// The form in which drivers take a line from the autoscaler.
std::string event_line(const Event& event);

/// Replaces bad UTF-8, over which the GCS would refuse a whole report and `ray status` would crash.
std::string valid_utf8(const std::string& text);

}  // namespace trimtab::ray
