// Byte strings, and the integers that the journal writes into them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hepdeck {

using Bytes = std::vector<std::byte>;
using ByteView = std::span<const std::byte>;

inline ByteView bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

/// Appends the low `width` bytes of `value`, least significant first.
void put_fixed(Bytes& out, std::uint64_t value, std::size_t width = 8);
/// Appends `value` as unsigned LEB128.
void put_varint(Bytes& out, std::uint64_t value);
void put_bytes(Bytes& out, ByteView bytes);
/// Returns `value` as sixteen lower-case hexadecimal digits.
std::string hex(std::uint64_t value);
bool is_hex(std::string_view text);

/// Decodes the integers that `put_fixed` and `put_varint` wrote. Past the end it returns zeros, and `ok()` turns false.
class Cursor {
 public:
  explicit Cursor(ByteView bytes) : rest_(bytes) {}

  std::uint64_t fixed(std::size_t width = 8);
  std::uint64_t varint();
  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] bool at_end() const { return rest_.empty(); }

 private:
  ByteView rest_;
  bool ok_ = true;
};

}  // namespace hepdeck
