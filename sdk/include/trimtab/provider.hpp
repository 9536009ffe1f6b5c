// Write a provider: derive from Provider and name the class in TRIMTAB_PROVIDER. abi/provider.h has the rules.
#pragma once

#include "trimtab/detail/marshal_provider.hpp"
#include "trimtab/plugin.hpp"
#include "trimtab/provider_model.hpp"

namespace trimtab {

/// No method may wait for a cloud. Destroying a provider leaves its machines running.
class Provider : public detail::Interface {
public:
    /// Checks this provider's node types, contacting nothing. Throws Invalid.
    virtual ProviderTraits configure(const std::vector<NodeType>& node_types) = 0;
    virtual void submit(const Operation& operation) = 0;
    /// The results of the operations that have ended since the last poll.
    virtual std::vector<Result> poll() = 0;
    virtual void cancel(std::uint64_t /*id*/) {}
};

namespace detail {

struct ProviderBinding {
    using Base = Provider;

    static Provider& self(void* instance) { return *static_cast<Provider*>(instance); }

    static trimtab_status configure(void* instance, const trimtab_configure_call* call,
                                    const trimtab_error* error) noexcept {
        return guarded(error, [&] {
            const auto node_types = copy_all<NodeType>(call->node_types, call->node_type_count, copy);
            *call->traits = to_flags(self(instance).configure(node_types));
        });
    }

    static trimtab_status submit(void* instance, const trimtab_operation* operation,
                                 const trimtab_error* error) noexcept {
        return guarded(error, [&] {
            if (operation->kind > TRIMTAB_OPERATION_TERMINATE) throw Invalid("", "unknown kind of operation");
            self(instance).submit(copy(operation));
        });
    }

    static trimtab_status poll(void* instance, const trimtab_poll_call* call, const trimtab_error* error) noexcept {
        return guarded(error, [&] {
            for (const Result& result : self(instance).poll()) {
                Arena arena;
                call->deliver(call->context, lend(arena, result));
            }
        });
    }

    static void cancel(void* instance, std::uint64_t operation) noexcept {
        guarded(nullptr, [&] { self(instance).cancel(operation); });
    }

    static constexpr std::string_view id = TRIMTAB_PROVIDER_TABLE;
    static constexpr trimtab_provider table{TRIMTAB_PROVIDER_SIZE, 0, configure, submit, poll, cancel};
};

}  // namespace detail
}  // namespace trimtab

#define TRIMTAB_PROVIDER(Plugin, name, description) \
    TRIMTAB_DETAIL_EXPORT(ProviderBinding, "provider", Plugin, name, description)
