#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "trimtab/provider.hpp"

namespace trimtab::host {

/// Makes a provider's calls on a thread of its own, so that one which blocks holds up nothing else.
class ThreadedProvider final : public Provider {
public:
    using Wake = std::function<void()>;
    /// Creates the provider, whose host's `wake` has to be the one given.
    using Open = std::function<std::unique_ptr<Provider>(Wake)>;

    /// `results_ready` is called from that thread.
    ThreadedProvider(const Open& open, Wake results_ready);
    /// Abandons a provider that is stuck.
    ~ThreadedProvider() override;

    /// Runs on the caller's thread. Throws Unavailable if the provider is stuck.
    ProviderTraits configure(const std::vector<NodeType>& node_types) override;
    /// What the provider throws comes back as the operation's result.
    void submit(const Operation& operation) override;
    /// Gives what has been collected, and has the provider polled again. Throws what such a poll threw.
    std::vector<Result> poll() override;
    void cancel(std::uint64_t id) override;

private:
    struct Shared;

    std::shared_ptr<Shared> shared_;
    std::thread thread_;
};

}  // namespace trimtab::host
