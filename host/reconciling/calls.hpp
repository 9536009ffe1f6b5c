#pragma once

#include <utility>

#include "host/base/back_off.hpp"
#include "host/reconciling/context.hpp"
#include "trimtab/provider_model.hpp"

namespace trimtab::host {

/// What the loop is to ask of one provider.
struct ProviderActions {
    std::vector<std::uint64_t> cancel;
    std::vector<Operation> submit;
};

/// The calls under way at one provider.
class Calls {
public:
    explicit Calls(ReconcilerContext& context) : context_(context) {}

    /// Gives the operation its id, which it returns, and its deadline.
    std::uint64_t submit(Operation operation);
    /// Keeps one result for each call under way, and adds an unknown outcome for each that is past its deadline.
    std::vector<Result> conclude(std::vector<Result> results);
    bool under_way() const { return !deadlines_.empty(); }
    ProviderActions take_actions() { return std::exchange(actions_, {}); }

private:
    ReconcilerContext& context_;
    std::map<std::uint64_t, Seconds> deadlines_;
    ProviderActions actions_;
};

bool is_throttled(const Result& result);
/// The provider's words, or ours if it gave none.
std::string trouble_of(const Result& result);

/// Spaces out the attempts at something that keeps failing.
class Retry {
public:
    bool due(Seconds now) const { return now >= next_; }
    bool failing() const { return failures_ > 0; }
    void failed(Seconds now) { next_ = now + back_off(++failures_, 1, 30); }
    void succeeded() { failures_ = 0; }

private:
    std::int64_t failures_ = 0;
    Seconds next_ = 0;
};

}  // namespace trimtab::host
