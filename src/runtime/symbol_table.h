// Finds registered kernels and variables by their host addresses, without a lock.
#pragma once
#include <atomic>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "base/hash.h"

namespace mycudart {

class FatBinary;

// A record of something that a program registered. Records are reused but never freed, so a
// pointer to one is safe to follow however stale it is, and `generation` tells whether it is.
struct Symbol {
  std::atomic<const void*> address{nullptr};  // On the host: a stub, or a variable's shadow.
  std::atomic<Symbol*> next{nullptr};         // In its bucket, or in the list of free records.
  const char* name = nullptr;                 // On the device.
  FatBinary* binary = nullptr;
  // The records with one address form a ring, in the order of their insertion. Only the oldest is
  // in a bucket, since thousands of source files may register the same template kernel.
  Symbol* older = this;
  Symbol* newer = this;
  std::atomic<uint16_t> generation{1};  // Goes up when the symbol is unregistered.
};

// A chained hash table of records derived from Symbol. One thread at a time may change it, while
// any number call TryFind. It needs no constructor or destructor to run.
template <typename Record>
class SymbolTable {
 public:
  // A record that is not in the table yet: a new one, or one that was given to Remove.
  Record* NewRecord() {
    if (free_ == nullptr) return new Record;
    Symbol* record = free_;
    free_ = record->next;
    return static_cast<Record*>(record);
  }

  // Of several records with one address, the first that was inserted is the one found.
  void Insert(Record* record, const void* address) {
    const Buckets* buckets = buckets_;
    if (buckets == nullptr || size_ >= buckets->heads.size()) Grow();
    const Change change(version_);
    record->address.store(address, std::memory_order_release);
    record->next.store(nullptr, std::memory_order_release);
    std::atomic<Symbol*>& link = buckets_.load()->Link(address);
    if (Symbol* oldest = link) {
      record->newer = oldest;
      record->older = std::exchange(oldest->older, record);
      record->older->newer = record;
    } else {
      link.store(record, std::memory_order_release);
      ++size_;
    }
  }

  // Takes the record back, whether it was inserted or not.
  void Remove(Record* record) {
    const Change change(version_);
    if (record->address != nullptr) Unlink(record);
    // A record that has used up its generations is retired, or old handles would match again.
    Symbol*& list = ++record->generation == std::numeric_limits<uint16_t>::max() ? retired_ : free_;
    record->next = list;
    list = record;
  }

  // The record that will be found in place of this one, if this one is found now. Else null.
  Record* Successor(const Record& record) const {
    const bool has_one =
        record.newer != &record && buckets_.load()->Link(record.address) == &record;
    return has_one ? static_cast<Record*>(record.newer) : nullptr;
  }

  // The record, if it is the first in its bucket, as most are.
  Record* FindAtFront(const void* address) const {
    Buckets* buckets = buckets_.load(std::memory_order_acquire);
    if (buckets == nullptr || address == nullptr) [[unlikely]]
      return nullptr;
    Symbol* symbol = buckets->Head(address).load(std::memory_order_acquire);
    if (symbol == nullptr || symbol->address.load(std::memory_order_acquire) != address)
        [[unlikely]]
      return nullptr;
    return static_cast<Record*>(symbol);
  }

  // The record, or null if there is none. Gives no answer if the table changed meanwhile; then ask
  // again, with changes locked out.
  std::optional<Record*> TryFind(const void* address) const {
    const uint64_t version = version_.load(std::memory_order_acquire);
    Buckets* buckets = buckets_.load(std::memory_order_acquire);
    if (buckets == nullptr || address == nullptr) return nullptr;
    const auto unchanged = [&] { return version_.load(std::memory_order_acquire) == version; };
    for (Symbol* symbol = buckets->Head(address).load(std::memory_order_acquire); symbol != nullptr;
         symbol = symbol->next.load(std::memory_order_acquire)) {
      if (symbol->address.load(std::memory_order_acquire) == address) {
        return static_cast<Record*>(symbol);
      }
      if (!unchanged()) return std::nullopt;
    }
    if (version % 2 != 0 || !unchanged()) return std::nullopt;
    return nullptr;
  }

 private:
  struct Buckets {
    std::atomic<Symbol*>& Head(const void* address) {
      const uint64_t hash = HashTo(64, reinterpret_cast<uintptr_t>(address));
      return heads[hash >> 32 & (heads.size() - 1)];
    }
    // What points to the address's record, or else the null at the end of its bucket.
    std::atomic<Symbol*>& Link(const void* address) {
      std::atomic<Symbol*>* link = &Head(address);
      while (*link != nullptr && link->load()->address != address) link = &link->load()->next;
      return *link;
    }
    std::vector<std::atomic<Symbol*>> heads;  // A power of two of them.
    Buckets* outgrown;                        // Kept, because a reader may still be in there.
  };

  // Keeps the version odd while it lives.
  class Change {
   public:
    explicit Change(std::atomic<uint64_t>& version) : version_(version) { Step(); }
    ~Change() { Step(); }

   private:
    void Step() { version_.store(version_ + 1, std::memory_order_release); }
    std::atomic<uint64_t>& version_;
  };

  void Unlink(Symbol* symbol) {
    std::atomic<Symbol*>& link = buckets_.load()->Link(symbol->address);
    if (symbol->newer == symbol) {
      link = symbol->next.load();
      --size_;
    } else if (link == symbol) {
      symbol->newer->next = symbol->next.load();
      link = symbol->newer;
    }
    symbol->older->newer = symbol->newer;
    symbol->newer->older = symbol->older;
    symbol->older = symbol->newer = symbol;
    symbol->address = nullptr;
  }

  void Grow() {
    Buckets* old = buckets_;
    const size_t count = old != nullptr ? 4 * old->heads.size() : 64;
    auto* grown = new Buckets{std::vector<std::atomic<Symbol*>>(count), old};
    const Change change(version_);
    for (size_t i = 0; old != nullptr && i < old->heads.size(); ++i) {
      for (Symbol* symbol = old->heads[i]; symbol != nullptr;) {
        Symbol* next = symbol->next.exchange(nullptr);
        grown->Link(symbol->address) = symbol;
        symbol = next;
      }
    }
    buckets_ = grown;
  }

  std::atomic<Buckets*> buckets_{nullptr};
  std::atomic<uint64_t> version_{0};
  size_t size_ = 0;
  Symbol* free_ = nullptr;
  Symbol* retired_ = nullptr;
};

}  // namespace mycudart
