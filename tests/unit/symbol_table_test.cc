#include "runtime/symbol_table.h"

#include <gtest/gtest.h>

#include <random>
#include <thread>

namespace mycudart {
namespace {

// A table never frees, so each test's stays reachable.
template <int>
SymbolTable<Symbol> table;

Symbol* Add(SymbolTable<Symbol>& symbols, const void* address) {
  Symbol* symbol = symbols.NewRecord();
  symbols.Insert(symbol, address);
  return symbol;
}

TEST(SymbolTable, FindsTheOldestRecordOfAnAddressAfterAnyChanges) {
  static char addresses[500];
  std::vector<std::vector<Symbol*>> model(std::size(addresses));
  std::mt19937 random(7);
  for (int step = 0; step < 20000; ++step) {
    const size_t i = random() % model.size();
    std::vector<Symbol*>& records = model[i];
    if (records.empty() || random() % 5 < 3) {
      records.push_back(Add(table<0>, &addresses[i]));
    } else {
      const auto gone = records.begin() + static_cast<int>(random() % records.size());
      table<0>.Remove(*gone);
      records.erase(gone);
    }
    ASSERT_EQ(table<0>.TryFind(&addresses[i]), records.empty() ? nullptr : records.front());
    if (records.empty()) continue;
    ASSERT_EQ(table<0>.Successor(*records.front()), records.size() > 1 ? records[1] : nullptr);
    ASSERT_EQ(table<0>.Successor(*records.back()), nullptr);
  }
}

TEST(SymbolTable, AGenerationIsNeverUsedTwice) {
  Symbol* first = Add(table<1>, "");
  Symbol* symbol = first;
  int uses = 0;
  for (; symbol == first; symbol = Add(table<1>, "")) {
    ASSERT_EQ(symbol->generation, ++uses);
    table<1>.Remove(symbol);
  }
  EXPECT_EQ(uses, 65534);
}

TEST(SymbolTable, ReadersGetNoWrongAnswerDuringChanges) {
  static char stable;
  static char absent;
  static char passing[3000];
  const Symbol* expected = Add(table<2>, &stable);
  const std::jthread reader([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      ASSERT_EQ(table<2>.TryFind(&stable).value_or(const_cast<Symbol*>(expected)), expected);
      ASSERT_EQ(table<2>.TryFind(&absent).value_or(nullptr), nullptr);
    }
  });
  for (int round = 0; round < 20; ++round) {
    std::vector<Symbol*> added;
    for (const char& address : passing) added.push_back(Add(table<2>, &address));
    for (Symbol* symbol : added) table<2>.Remove(symbol);
  }
}

}  // namespace
}  // namespace mycudart
