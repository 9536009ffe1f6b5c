#pragma once

#include "planner/bin.hpp"

namespace trimtab::planner {

/// Bins in a fixed order, with a search for those that have room which passes over full stretches unseen.
class FirstFit {
public:
    /// A bin has one of these bits, and a search names those that it accepts.
    using Tags = std::uint64_t;

    /// Lets the searches for one kind of request go on where the last one found room.
    struct Cursor {
        std::uint32_t position = 0;
        std::uint32_t regrowths_seen = 0;
    };

    std::uint32_t size() const { return static_cast<std::uint32_t>(bins_.size()); }
    const Bin& operator[](std::uint32_t index) const { return bins_[index]; }
    Tags tags(std::uint32_t index) const { return levels_[0][index].tags; }

    void reserve(std::size_t bins);
    void add(Bin bin, Tags tags);
    /// As `Bin::take`.
    void take(std::uint32_t index, std::span<const Need> needs, std::int64_t count, std::uint32_t device = no_index,
              std::vector<std::uint32_t>* used = nullptr);
    /// The new bin may have more room.
    void replace(std::uint32_t index, Bin bin, Tags tags);
    void truncate(std::uint32_t size);

    /// Where a search starts: at the cursor, or before it if a bin there has gained room since.
    std::uint32_t resume(Cursor& cursor) const;

    /// Calls `visit(index)` for the bins from `from` on that may have room, until it returns false. It may take from
    /// the bins, but not add any.
    template <class Visit>
    void search(std::span<const Need> needs, Tags tags, std::uint32_t from, Visit visit) {
        if (from < size()) scan<level_count - 1>(0, levels_.back().size(), from, summary_of(needs, tags), visit);
    }

private:
    static constexpr std::size_t level_count = 4;
    static constexpr std::size_t bits_per_level = 4;

    /// Measures that never fall as room grows, so a bin has room only if all of its are at least the request's. For a
    /// stretch of bins they are at least the highest of each.
    struct Summary {
        std::array<float, 8> measures{};
        Tags tags = 0;

        bool covers(const Summary& request) const {
            int too_low = 0;
            for (std::size_t index = 0; index < measures.size(); ++index)
                too_low |= measures[index] < request.measures[index] ? -1 : 0;
            return too_low == 0 && (tags & request.tags) != 0;
        }
        void include(const Summary& other) {
            const std::array theirs = other.measures;
            for (std::size_t index = 0; index < measures.size(); ++index)
                measures[index] = measures[index] > theirs[index] ? measures[index] : theirs[index];
            tags |= other.tags;
        }
    };

    static Summary summary_of(Amount cpu, Amount memory, Amount gpu, Tags tags);
    static Summary summary_of(const Bin& bin, Tags tags);
    static Summary summary_of(std::span<const Need> needs, Tags tags);
    void raise_summaries(std::uint32_t index);

    template <std::size_t level, class Visit>
    bool scan(std::size_t begin, std::size_t end, std::uint32_t from, const Summary& request, Visit& visit) {
        begin = std::max<std::size_t>(begin, from >> (level * bits_per_level));
        for (std::size_t index = begin; index < end; ++index) {
            if (!levels_[level][index].covers(request)) continue;
            if constexpr (level == 0) {
                if (!visit(static_cast<std::uint32_t>(index))) return false;
            } else {
                const std::size_t first = index << bits_per_level;
                const std::size_t last = std::min((index + 1) << bits_per_level, levels_[level - 1].size());
                if (!scan<level - 1>(first, last, from, request, visit)) return false;
                // Taking leaves the summaries above a bin too high, until a search has been through their stretch.
                Summary highest;
                for (std::size_t below = first; below < last; ++below) highest.include(levels_[level - 1][below]);
                levels_[level][index] = highest;
            }
        }
        return true;
    }

    std::vector<Bin> bins_;
    std::array<std::vector<Summary>, level_count> levels_;  ///< the first is by bin, and each has 16 of the one before
    std::vector<std::uint32_t> regrowths_;                  ///< the bins that have gained room, in order of time
};

}  // namespace trimtab::planner
