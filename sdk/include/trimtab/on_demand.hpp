#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>

namespace trimtab {

/// A container that is copied from the host only when it is first read. Most nodes of a large fleet never are.
/// Iterate over it or pass it on as the container, and reach the rest through `*` and `->`. A copy of it stays valid
/// after the call. Two threads must not read it at once.
template <class Container>
class OnDemand {
public:
    using Read = Container (*)(const void* items, std::size_t count);

    OnDemand() = default;
    // NOLINTNEXTLINE(google-explicit-constructor): it stands for the container
    OnDemand(Container value) : value_(std::make_unique<Container>(std::move(value))) {}
    OnDemand(std::initializer_list<typename Container::value_type> items) : OnDemand(Container(items)) {}
    OnDemand(const void* items, std::size_t count, Read read) : items_(items), count_(count), read_(read) {}
    OnDemand(const OnDemand& other) : OnDemand(*other) {}
    OnDemand(OnDemand&&) noexcept = default;
    OnDemand& operator=(OnDemand other) noexcept {
        value_ = std::move(other.value_);
        items_ = other.items_;
        count_ = other.count_;
        read_ = other.read_;
        return *this;
    }
    ~OnDemand() = default;

    const Container& operator*() const { return get(); }
    Container& operator*() { return get(); }
    const Container* operator->() const { return &get(); }
    Container* operator->() { return &get(); }
    // NOLINTNEXTLINE(google-explicit-constructor): it stands for the container
    operator const Container&() const { return get(); }

    /// These two copy nothing.
    std::size_t size() const { return value_ ? value_->size() : count_; }
    bool empty() const { return size() == 0; }
    auto begin() const { return get().cbegin(); }
    auto end() const { return get().cend(); }

    bool operator==(const OnDemand& other) const { return get() == other.get(); }

private:
    Container& get() const {
        if (!value_) value_ = std::make_unique<Container>(count_ > 0 ? read_(items_, count_) : Container());
        return *value_;
    }

    mutable std::unique_ptr<Container> value_;
    const void* items_ = nullptr;
    std::size_t count_ = 0;
    Read read_ = nullptr;
};

}  // namespace trimtab
