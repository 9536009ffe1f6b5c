#pragma once

#include "providers/google/api.hpp"

namespace trimtab::tpu {

/// Which accelerator types the zone has. Any thread may use it.
class Offerings {
public:
    explicit Offerings(google::Api& api) : api_(api) {}

    /// True only if Google says that the type does not exist. `path` is that of the accelerator type.
    bool lacks(const std::string& path, const cloud::Stop& stop) {
        constexpr double interval = 600;
        const std::scoped_lock lock(mutex_);
        Answer& answer = answers_[path];
        if (cloud::steady_now() < answer.stale_at) return answer.lacking;
        try {
            answer.lacking = !api_.find(path, "type", stop);
        } catch (const cloud::CloudError&) {
            // If the type is missing, a launch will report it.
        }
        answer.stale_at = cloud::steady_now() + interval;
        return answer.lacking;
    }

private:
    struct Answer {
        bool lacking = false;
        double stale_at = 0;
    };

    google::Api& api_;
    std::mutex mutex_;
    std::map<std::string, Answer> answers_;
};

}  // namespace trimtab::tpu
