#pragma once

#include "host/reconciling/records.hpp"

namespace trimtab::host {

/// Where the loop keeps what it must know after a crash.
class Journal {
public:
    virtual ~Journal() = default;

    virtual StoredState load() = 0;
    /// Stores all of the changes durably, or throws and stores none.
    virtual void commit(const StateChanges& changes) = 0;
};

/// For simulations, where it outlives a loop as a file would.
class MemoryJournal : public Journal {
public:
    StoredState load() override { return state_; }
    void commit(const StateChanges& changes) override;

private:
    StoredState state_;
};

}  // namespace trimtab::host
