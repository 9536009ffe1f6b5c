#pragma once

#include <unordered_map>

#include "planner/problem.hpp"
#include "trimtab/abi/scorer.h"

namespace trimtab::planner {

/// A scorer's latest verdict on each type for each kind of request. They stand in for it while it is set aside.
class LastVerdicts {
public:
    /// Names a type as it is defined, with one shape or with `no_index` for an empty host, beyond one snapshot.
    using Key = std::size_t;

    class Keys {
    public:
        explicit Keys(const Problem& problem);
        Key of(std::uint32_t type, std::uint32_t shape) const;

    private:
        std::vector<std::size_t> types_;
        std::vector<std::size_t> shapes_;
    };

    /// Within one market, a veto outlasts any other verdict.
    void record(Key key, std::uint64_t market, const trimtab_verdict& verdict);
    /// A veto for what it has not judged.
    trimtab_verdict recall(Key key) const;

    /// By type, as in `trimtab_price_call`.
    void record_prices(const Rules& rules, std::span<const double> prices);
    std::vector<double> recall_prices(const Rules& rules) const;

private:
    struct Entry {
        std::uint64_t market = 0;
        trimtab_verdict verdict{};
    };

    std::unordered_map<Key, Entry> entries_;
    std::map<std::string, double> prices_;
};

}  // namespace trimtab::planner
