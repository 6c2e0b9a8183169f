#include "script.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/disk.hpp"
#include "journal/format.hpp"
#include "journal/layout.hpp"

namespace hepdeck::fuzz {
namespace {

// This is enough for several blocks, and still quick.
constexpr std::uint64_t kLargestPayload = 3 * kBlockSize;

void save(const std::string& path, Bytes bytes, Script& script) {
  while (!bytes.empty() && script.rarely()) {
    const std::uint64_t at = script.number() % bytes.size();
    if (script.below(2) == 0) {
      bytes[at] ^= std::byte{1} << script.below(8);
    } else {
      bytes.resize(at);
    }
  }
  if (script.rarely()) put_bytes(bytes, script.bytes());
  if (!Descriptor(path, O_WRONLY | O_CREAT).write(0, bytes)) std::abort();
}

Bytes control_file(Script& script) {
  Bytes bytes;
  put_bytes(bytes, bytes_of("HEPDECKJ"));
  put_fixed(bytes, script.rarely() ? script.number() : kFormatVersion);
  for (const int fields : {2, 4}) {
    for (int i = 0; i < fields; ++i) put_fixed(bytes, script.number());
    put_fixed(bytes, hash64(bytes));
  }
  return bytes;
}

Bytes extent_list(Script& script) {
  if (script.rarely()) return script.bytes();
  Bytes list;
  for (std::uint64_t count = script.below(6); count > 0; --count) {
    put_varint(list, script.number());
    put_varint(list, script.number());
  }
  return list;
}

// Returns the bytes that the extent list asks for, without the checks that the reader must make.
Bytes payload_for(ByteView list, const Identity& identity) {
  Bytes payload;
  std::uint64_t at = 0;
  for (Cursor in(list); !in.at_end();) {
    at += in.varint();
    const std::uint64_t size = in.varint();
    put_bytes(payload, true_bytes(identity, at, std::min(size, kLargestPayload - payload.size())));
    at += size;
  }
  return payload;
}

Bytes segment_file(Identity identity, Script& script) {
  if (script.rarely()) identity.modified = script.below(2);
  if (script.rarely()) identity.size = script.number();
  if (script.rarely()) identity.address += 'x';
  Bytes bytes;
  std::uint64_t seed = 0;
  const auto add = [&](RecordKind kind, ByteView table, ByteView payload) {
    if (script.rarely()) kind = static_cast<RecordKind>(script.below(4));
    const Bytes head = encode_record(kind, table, script.rarely() ? script.number() : payload.size(), seed);
    seed = Cursor(head).fixed();
    put_bytes(bytes, head);
    put_bytes(bytes, payload);
  };
  Bytes first = encode_identity(identity);
  if (script.rarely()) first.resize(script.below(first.size() + 8));
  add(RecordKind::kIdentity, first, {});
  for (std::uint64_t count = script.below(5); count > 0; --count) {
    const Bytes list = extent_list(script);
    const Bytes payload = payload_for(list, identity);
    Bytes table = encode_data_table({}, payload);
    put_bytes(table, list);
    add(RecordKind::kData, table, payload);
  }
  return bytes;
}

}  // namespace

std::uint64_t Script::fixed(std::size_t width) {
  width = std::min(width, rest_.size());
  return Cursor(std::exchange(rest_, rest_.subspan(width))).fixed(width);
}

std::uint64_t Script::below(std::uint64_t bound) { return fixed(1) % bound; }

std::uint64_t Script::number() {
  const std::uint64_t sort = below(8);
  if (sort < 4) return fixed(1);
  if (sort < 6) return fixed(2);
  if (sort == 7) return fixed(8);
  const std::uint64_t power = below(65);
  return (power == 64 ? 0 : std::uint64_t{1} << power) + 4 - below(8);
}

Bytes Script::bytes() {
  const std::size_t wanted = below(64);
  const ByteView taken = rest_.first(std::min(wanted, rest_.size()));
  rest_ = rest_.subspan(taken.size());
  return {taken.begin(), taken.end()};
}

// The sanitizers are off here: traced byte by byte, this function would take most of the time.
[[clang::no_sanitize("coverage", "address", "undefined")]] Bytes true_bytes(const Identity& identity,
                                                                            std::uint64_t start, std::uint64_t size) {
  const std::uint64_t state = identity.modified + (2 * identity.size) + identity.address.size();
  Bytes bytes(size);
  std::byte* const out = bytes.data();
  for (std::uint64_t i = 0; i < size; ++i) {
    out[i] = static_cast<std::byte>((((start + i) ^ (state << 20U) ^ state) * 0x9e3779b97f4a7c15U) >> 56U);
  }
  return bytes;
}

Identity write_cache(const std::string& directory, Script& script) {
  const Identity identity{
      .address = "root://host:1094//file", .size = script.rarely() ? script.number() : 100'000, .head = {}};
  const std::string entry = child_path(directory, entry_name(identity.address));
  if (!make_directories(entry)) std::abort();
  for (std::uint64_t count = script.below(8) == 7 ? 18 : 1 + script.below(3); count > 0; --count) {
    const std::string name = hex(script.below(4)) + hex(count) + ".segment";
    save(child_path(entry, name), segment_file(identity, script), script);
  }
  for (std::uint64_t count = script.below(4); count > 0; --count) {
    save(child_path(entry, hex(script.number()) + hex(count) + ".note"), {}, script);
  }
  if (script.rarely()) {
    const ByteView address = bytes_of(identity.address);
    save(child_path(entry, kPinName), {address.begin(), address.end()}, script);
  }
  if (script.below(2) == 1) save(child_path(directory, kControlName), control_file(script), script);
  return identity;
}

}  // namespace hepdeck::fuzz
