// Keeps the GCS's key-value store in step with the host's reports, sending only what has changed.
#pragma once

#include "plugins/ray/gcs.hpp"

namespace trimtab::ray {

/// A new one assumes nothing about the store, so it also clears what an earlier run left there.
class Publisher {
public:
    void publish(Gcs& gcs, const Report& report, const std::string& head, Deadline deadline);
    void publish_types(Gcs& gcs, const Report& report, const std::vector<Member>& members, Deadline deadline);

private:
    /// An empty value stands for no entry. `send` gives whether the GCS took the value.
    template <class Send>
    void sync(Gcs& gcs, Key key, const std::string& value, Deadline deadline, const Send& send);

    std::map<Key, std::string> sent_;
};

}  // namespace trimtab::ray
