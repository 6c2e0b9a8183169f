#include "arrays.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace hepdeck {
namespace {

// A large block grows in place under realloc, where new would copy it.
// NOLINTBEGIN(cppcoreguidelines-no-malloc)
void Reserve(Buffer& buffer, std::size_t capacity) {
  capacity = std::max({capacity, 2 * buffer.capacity, kBlockEntries});
  void* grown = std::realloc(buffer.data, capacity);
  if (grown == nullptr) throw std::bad_alloc();
  buffer.data = static_cast<std::byte*>(grown);
  buffer.capacity = capacity;
}

}  // namespace

void Free(Buffer& buffer) {
  std::free(buffer.data);
  buffer = NewBuffer();
}
// NOLINTEND(cppcoreguidelines-no-malloc)

Buffer NewBuffer() { return {nullptr, 0, 0, &Reserve}; }

void OwnedBuffers::Clear() {
  for (Buffer* each : {&values, &offsets, &present}) Free(*each);
}

bool Take(const Array& from, std::size_t width, const std::uint64_t* chosen, std::size_t words, ColumnBuffers& into) {
  std::size_t before = 0;
  for (std::size_t word = 0; word < words; ++word) {
    const std::uint64_t present = from.present != nullptr ? from.present[word] : ~std::uint64_t{0};
    if ((chosen[word] & ~present) != 0) return false;
    ForEachBit(chosen[word], [&](std::size_t bit) {
      const std::size_t row = before + static_cast<std::size_t>(std::popcount(present & ((1ULL << bit) - 1)));
      if (from.offsets != nullptr) {
        AppendList(into, from.values + (from.offsets[row] * width), from.offsets[row + 1] - from.offsets[row], width);
      } else {
        CopyNumber(into.values.Extend(width), from.values + (row * width), width);
      }
    });
    before += static_cast<std::size_t>(std::popcount(present));
  }
  return true;
}

}  // namespace hepdeck
