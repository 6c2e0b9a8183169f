// A store that keeps nothing, for a `CachedFile` that has neither a journal nor a bucket.
#pragma once

#include "read/store.hpp"

namespace hepdeck {

class EmptyEntry final : public Entry {
 public:
  Pieces read(const Pieces& wanted) override { return wanted; }
  void add(const Pieces& /*fetched*/) override {}
  void close() override {}
};

class EmptyStore final : public Store {
 public:
  std::unique_ptr<Entry> open(const Identity& /*identity*/) override { return std::make_unique<EmptyEntry>(); }
  void forget(const std::string& /*address*/) override {}
};

}  // namespace hepdeck
