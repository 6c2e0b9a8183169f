// The C functions through which `hepdeck_cache.spec` looks after a journal.
#include <algorithm>
#include <exception>

#include "journal/journal.hpp"

/// Returns 0, or 1 with a message for the user in `error`. A `limit` of 0 keeps the stored one.
extern "C" [[gnu::visibility("default")]] int hepdeck_prepare(const char* directory, std::uint64_t limit, char* error,
                                                              std::size_t capacity) noexcept {
  try {
    hepdeck::prepare_journal(directory, limit == 0 ? std::nullopt : std::optional(limit));
    return 0;
  } catch (const std::exception& failure) {
    const std::span message(error, capacity);
    message[std::string_view(failure.what()).copy(message.data(), capacity - 1)] = '\0';
    return 1;
  }
}
