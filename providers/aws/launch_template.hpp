#pragma once

#include "ec2.hpp"

namespace trimtab::aws {

/// What a launch template sets that a launch has to know of, spelt as in a `launch` table. Its `LaunchTemplate` names
/// the version by number. An empty table if `launch` names no template. Throws CloudError.
Value read_template(Ec2& ec2, const Value& launch, const Stop& stop);

}  // namespace trimtab::aws
