#pragma once

#include <array>
#include <cmath>
#include <deque>
#include <iostream>
#include <numeric>

#include "trimtab/model.hpp"

namespace trimtab::strategies {

/// How long it takes, once a node of one type has fallen idle, until another node of that type is needed. Each need
/// ends the latest gap, whether an idle node took the work or one had to be launched, so the gaps of nodes that were
/// released are measured too.
class Gaps {
public:
    void open(Seconds time) { open_.insert(std::ranges::upper_bound(open_, time), time); }

    void close(Seconds time) {
        if (open_.empty()) return;
        record(time - open_.back());
        open_.pop_back();
    }

    /// Gaps that have lasted this long will not make a node worth keeping, however they end.
    void give_up_after(Seconds length, Seconds now) {
        for (; !open_.empty() && now - open_.front() > length; open_.pop_front()) record(HUGE_VAL);
    }

    std::size_t open_count() const { return open_.size(); }
    /// How many gaps the estimate rests on.
    double weight() const { return std::reduce(weights_.begin(), weights_.end()); }

    /// The timeout that would have cost least, if a gap that outlasts it costs as much as `miss` of idle time.
    Seconds best_timeout(Seconds miss) const {
        double longer = weight();
        double spent = 0;
        std::pair<double, Seconds> best{longer * miss, 0};
        for (std::size_t bucket = 0; bucket + 1 < weights_.size(); ++bucket) {
            // Below zero by rounding, it would favour the longest timeout.
            longer = std::max(0.0, longer - weights_.at(bucket));
            spent += weights_.at(bucket) * end_of(bucket) * middle;
            best = std::min(best, {spent + longer * (end_of(bucket) + miss), end_of(bucket)});
        }
        return best.second;
    }

    friend std::ostream& operator<<(std::ostream& out, const Gaps& gaps) {
        for (const double weight : gaps.weights_) out << ' ' << weight;
        return out;
    }

    friend std::istream& operator>>(std::istream& in, Gaps& gaps) {
        for (double& weight : gaps.weights_) {
            in >> weight;
            weight = std::clamp(weight, 0.0, memory);
        }
        return in;
    }

private:
    /// Older gaps fade, so that about this many count.
    static constexpr double memory = 100;
    /// Of a bucket, as a share of its end.
    static constexpr double middle = 0.85;

    /// Two buckets to each doubling, from 2 s. The last has no end.
    static Seconds end_of(std::size_t bucket) { return std::exp2(1 + static_cast<double>(bucket) / 2); }

    void record(Seconds gap) {
        std::size_t bucket = 0;
        while (bucket + 1 < weights_.size() && gap > end_of(bucket)) ++bucket;
        for (double& weight : weights_) weight *= 1 - 1 / memory;
        weights_.at(bucket) += 1;
    }

    std::deque<Seconds> open_;  ///< when each began, in order
    std::array<double, 24> weights_{};
};

}  // namespace trimtab::strategies
