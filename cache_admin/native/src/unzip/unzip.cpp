// Replaces ROOT's R__unzip in a process that loads this library first. With a warm cache, an event loop over zlib
// baskets spends a third of its time inflating them, and libdeflate does that in under half the time.
//
// Only a zlib block that is whole, passes its checksum and has its stated size is inflated here. ROOT gets all other
// blocks, and so reports every fault itself.

#include <dlfcn.h>
#include <libdeflate.h>

#include <cstddef>
#include <memory>

namespace {

// A block's header has the method's three letters, then the sizes of the block and of its content, in three bytes each.
constexpr int kHeaderSize = 9;

using Unzip = void (*)(int*, const unsigned char*, int*, unsigned char*, int*);

int size_at(const unsigned char* bytes) { return bytes[0] | (bytes[1] << 8) | (bytes[2] << 16); }

// Returns the size of the content, or 0 if the block is left to ROOT.
int inflate_block(const unsigned char* block, int size, unsigned char* content, int room) {
  if (size < kHeaderSize || block[0] != 'Z' || block[1] != 'L' || block[2] != 8) return 0;
  const int packed = size_at(block + 3);
  const int unpacked = size_at(block + 6);
  if (packed + kHeaderSize != size || unpacked > room) return 0;
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) return 0;
  const auto result =
      libdeflate_zlib_decompress(decompressor.get(), block + kHeaderSize, static_cast<std::size_t>(packed), content,
                                 static_cast<std::size_t>(unpacked), nullptr);
  return result == LIBDEFLATE_SUCCESS ? unpacked : 0;
}

// Finds ROOT's own R__unzip. The first caller is one of ROOT's libraries, which has it among its dependencies.
Unzip original_for(const void* caller) {
  Dl_info library{};
  void* handle = dladdr(caller, &library) != 0 ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): dlsym has no other way
  return handle != nullptr ? reinterpret_cast<Unzip>(dlsym(handle, "R__unzip")) : nullptr;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier): ROOT's name
extern "C" [[gnu::visibility("default")]] void R__unzip(int* size, const unsigned char* block, int* room,
                                                        unsigned char* content, int* written) {
  static const Unzip original = original_for(__builtin_return_address(0));
  *written = inflate_block(block, *size, content, *room);
  if (*written == 0 && original != nullptr) original(size, block, room, content, written);
}
