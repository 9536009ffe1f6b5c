#pragma once

#include "planner/namespace.hpp"
#include "trimtab/model.hpp"

namespace trimtab::planner {

/// A request that one node can hold only if it can hold all of the bundles together. In rare cases it asks for more.
Request as_one_request(const std::vector<Demand>& bundles);

/// What a node must have at least, to hold all of the bundles together.
class StrictPackBound {
public:
    /// The bundles must outlive it.
    explicit StrictPackBound(const std::vector<Demand>& bundles);

    const Resources& sum() const { return sum_; }
    /// False only where that is proven.
    bool might_fit(const Resources& total, const Labels& labels) const;

private:
    const std::vector<Demand>& bundles_;
    Resources sum_;
    Amount devices_ = 0;  ///< a whole number of GPUs
};

}  // namespace trimtab::planner
