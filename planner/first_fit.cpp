#include "planner/first_fit.hpp"

namespace trimtab::planner {

/// Busy hosts have run out of one resource or another, so the highest of each alone would rule out no stretch. The
/// other measures are the memory that is usable at so many bytes for each CPU, on any host and on one with a free GPU.
FirstFit::Summary FirstFit::summary_of(Amount cpu, Amount memory, Amount gpu, Tags tags) {
    const auto cpus = static_cast<float>(cpu);
    const auto bytes = static_cast<float>(memory);
    const auto usable = [&](float bytes_per_cpu) { return std::min(cpus * bytes_per_cpu, bytes); };
    return {{cpus, bytes, static_cast<float>(gpu), usable(0x1p31F), usable(0x1p33F), usable(0x1p42F),
             gpu > 0 ? cpus : 0, gpu > 0 ? usable(0x1p32F) : 0},
            tags};
}

FirstFit::Summary FirstFit::summary_of(const Bin& bin, Tags tags) {
    return summary_of(bin.free(column::cpu), bin.free(column::memory), bin.free(column::gpu), tags);
}

FirstFit::Summary FirstFit::summary_of(std::span<const Need> needs, Tags tags) {
    const Amounts::Common common = common_part(needs);
    return summary_of(common[column::cpu], common[column::memory], common[column::gpu], tags);
}

void FirstFit::raise_summaries(std::uint32_t index) {
    for (std::size_t level = 1; level < level_count; ++level) {
        const std::size_t above = index >> (level * bits_per_level);
        if (above == levels_[level].size()) levels_[level].emplace_back();
        levels_[level][above].include(levels_[0][index]);
    }
}

void FirstFit::reserve(std::size_t bins) {
    bins_.reserve(bins);
    levels_[0].reserve(bins);
}

void FirstFit::add(Bin bin, Tags tags) {
    levels_[0].push_back(summary_of(bin, tags));
    bins_.push_back(std::move(bin));
    raise_summaries(size() - 1);
}

void FirstFit::take(std::uint32_t index, std::span<const Need> needs, std::int64_t count, std::uint32_t device,
                    std::vector<std::uint32_t>* used) {
    bins_[index].take(needs, count, device, used);
    levels_[0][index] = summary_of(bins_[index], tags(index));
}

void FirstFit::replace(std::uint32_t index, Bin bin, Tags tags) {
    levels_[0][index] = summary_of(bin, tags);
    bins_[index] = std::move(bin);
    raise_summaries(index);
    regrowths_.push_back(index);
}

void FirstFit::truncate(std::uint32_t size) {
    if (size == bins_.size()) return;
    bins_.resize(size);
    for (std::size_t level = 0; level < level_count; ++level)
        levels_[level].resize(size == 0 ? 0 : ((size - 1) >> (level * bits_per_level)) + 1);
    regrowths_.push_back(size);
}

std::uint32_t FirstFit::resume(Cursor& cursor) const {
    // Reading a long list would take longer than starting again.
    constexpr std::size_t most_read = 64;
    const auto unseen = std::span(regrowths_).subspan(cursor.regrowths_seen);
    if (!unseen.empty())
        cursor.position = unseen.size() > most_read ? 0 : std::min(cursor.position, std::ranges::min(unseen));
    cursor.regrowths_seen = static_cast<std::uint32_t>(regrowths_.size());
    return cursor.position;
}

}  // namespace trimtab::planner
