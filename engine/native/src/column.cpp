#include "column.hpp"

#include <algorithm>

namespace hepdeck {

Column::Column(ColumnType its_type, std::optional<Array> given, bool is_computed)
    : type(its_type), given_(given), is_in_place_(given && given->present == nullptr && !is_computed) {
  if (is_in_place_) return;
  values = {NewBuffer(), starts_.data(), stops_.data(), nullptr, nullptr};
  values.values.Extend(kBlockEntries * std::max<std::size_t>(type.width, 1));
}

Column::~Column() {
  if (!is_in_place_) Free(values.values);
  if (values.objects != nullptr) values.destroy(values.objects);
}

void Column::Enter(Block block) {
  if (first_ == block.first) return;
  first_ = block.first;
  if (is_in_place_ && given_) {
    values.values.data = given_->values + (type.is_list ? 0 : block.first * type.width);
    if (type.is_list) {
      values.starts = given_->offsets + block.first;
      values.stops = values.starts + 1;
    }
    return;
  }
  has_value_.fill(0);
  values.values.size = 0;
  if (given_) CopyGiven(*given_, block);
}

void Column::CopyGiven(const Array& given, Block block) {
  const auto bits_of = [&](std::size_t word) { return given.present != nullptr ? given.present[word] : ~0ULL; };
  for (; words_passed_ < block.first / kWordBits; ++words_passed_) {
    rows_passed_ += static_cast<std::size_t>(std::popcount(bits_of(words_passed_)));
  }
  std::size_t row = rows_passed_;
  const std::uint32_t base = type.is_list ? given.offsets[row] : 0;
  for (std::size_t word = 0; word < kBlockWords; ++word) {
    ForEachBit(bits_of(words_passed_ + word), [&](std::size_t bit) {
      const std::size_t entry = (word * kWordBits) + bit;
      if (entry >= block.size) return;
      has_value_[entry] = 1;
      if (type.is_list) {
        starts_[entry] = given.offsets[row] - base;
        stops_[entry] = given.offsets[row + 1] - base;
      } else {
        CopyNumber(values.values.data + (entry * type.width), given.values + (row * type.width), type.width);
      }
      ++row;
    });
  }
  if (const std::size_t bytes = type.is_list ? (given.offsets[row] - base) * type.width : 0; bytes != 0) {
    std::memcpy(values.values.Extend(bytes), given.values + (base * type.width), bytes);
  }
}

Entries Column::Missing(Entries wanted, Entry* missing) const {
  std::size_t count = 0;
  for (const Entry entry : is_in_place_ ? Entries() : wanted) {
    missing[count] = entry;
    count += 1U - has_value_[entry];
  }
  return {missing, count};
}

void Column::NoteComputed(Entries entries) {
  has_computed = true;
  for (const Entry entry : entries) has_value_[entry] = 1;
}

std::size_t Column::Record(Block block) {
  Enter(block);
  const std::size_t before = recorded.Bytes();
  const std::byte* data = values.values.data;
  for (std::size_t first = 0; first < kBlockEntries; first += kWordBits) {
    std::uint64_t bits = 0;
    for (std::size_t bit = 0; bit < kWordBits; bit += 8) {
      std::uint64_t eight = 0;
      std::memcpy(&eight, &has_value_[first + bit], sizeof eight);
      bits |= (eight * 0x0102040810204080ULL >> 56) << bit;  // gathers the lowest bit of each byte
    }
    Append(recorded.present, bits);
    const std::size_t width = type.width;
    if (type.is_list) {
      ForEachBit(bits, [&](std::size_t bit) {
        const std::size_t entry = first + bit;
        AppendList(recorded, data + (starts_[entry] * width), stops_[entry] - starts_[entry], width);
      });
    } else if (bits == ~0ULL) {
      std::memcpy(recorded.values.Extend(kWordBits * width), data + (first * width), kWordBits * width);
    } else {
      std::byte* into = recorded.values.Extend(static_cast<std::size_t>(std::popcount(bits)) * width);
      ForEachBit(bits, [&](std::size_t bit) {
        CopyNumber(into, data + ((first + bit) * width), width);
        into += width;
      });
    }
  }
  return recorded.Bytes() - before;
}

}  // namespace hepdeck
