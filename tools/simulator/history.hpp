#pragma once

#include "tools/simulator/outcome.hpp"

namespace trimtab::tools {

/// Samples at even steps from the start. When there are too many, every other one goes and the step doubles.
class History {
public:
    static constexpr std::size_t max_samples = 600;

    /// When the next sample is due, since the start.
    Seconds next() const { return step_ * static_cast<double>(samples_.size()); }

    void add(Sample sample) {
        samples_.push_back(std::move(sample));
        if (samples_.size() == max_samples) thin();
    }

    /// Between samples. The latest sample stands for the most that waited in its step, so that no burst is missed.
    void note_waiting(std::int64_t tasks) {
        if (!samples_.empty()) samples_.back().waiting = std::max(samples_.back().waiting, tasks);
    }

    const std::vector<Sample>& samples() const { return samples_; }

private:
    void thin() {
        std::vector<Sample> kept;
        for (std::size_t index = 0; index < max_samples; index += 2) {
            const std::int64_t waiting = std::max(samples_[index].waiting, samples_[index + 1].waiting);
            kept.emplace_back(std::move(samples_[index])).waiting = waiting;
        }
        samples_ = std::move(kept);
        step_ *= 2;
    }

    Seconds step_ = 1;
    std::vector<Sample> samples_;
};

}  // namespace trimtab::tools
