// The C functions through which `hepdeck_cache.journal.tier` maintains a journal. See maintenance/json.hpp.
#include <algorithm>

#include "base/free_space.hpp"
#include "journal/eviction.hpp"
#include "journal/inspection.hpp"
#include "journal/layout.hpp"
#include "journal/links.hpp"
#include "journal/pins.hpp"
#include "journal/setup.hpp"
#include "maintenance/json.hpp"
#include "read/address.hpp"

namespace hepdeck {
namespace {

using std::to_string;

template <typename Number>
std::optional<Number> if_given(std::int64_t number) {
  return number < 0 ? std::nullopt : std::optional(static_cast<Number>(number));
}

std::string checked_entry(const std::string& name) {
  if (!is_entry_name(name)) throw std::runtime_error("A journal has no entry such as " + name + ".");
  return name;
}

template <typename Change>
const char* run_change(const char* directory, const Change& change) {
  return json::result([&] {
    check_readable(directory);
    change();
    return "null";
  });
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// A negative argument means that the value is not given.
const char* hepdeck_journal_prepare(const char* directory, std::int64_t limit, std::int64_t low_watermark,
                                    std::int64_t group) noexcept {
  return json::result([&] {
    prepare_journal(directory, {.limit = if_given<std::uint64_t>(limit), .low = if_given<std::uint64_t>(low_watermark)},
                    if_given<gid_t>(group));
    return "null";
  });
}

const char* hepdeck_journal_address(const char* url) noexcept {
  return json::result([&] {
    const auto address = address_of(url);
    return address ? json::text(*address) : "null";
  });
}

const char* hepdeck_journal_key(const char* address) noexcept {
  return json::result([&] { return json::text(entry_name(address)); });
}

/// Returns the address of the entry that has the bytes of `address`, which may be that of another copy.
const char* hepdeck_journal_home(const char* directory, const char* address) noexcept {
  return json::result([&] {
    JournalEntries entries(directory);
    const auto known = find_entry(address, entries);
    return json::text(known ? known->address : address);
  });
}

/// Measures the free space of any directory, not only a journal's.
const char* hepdeck_journal_space(const char* directory) noexcept {
  return json::result([&] {
    const Space space = free_space(directory).for_user;
    return json::object(
        {{"size", to_string(space.size)}, {"free", to_string(space.free)}, {"reserve", to_string(space.reserve())}});
  });
}

const char* hepdeck_journal_reserve(std::int64_t size) noexcept {
  return json::result([&] { return to_string(Space{.size = static_cast<std::uint64_t>(size)}.reserve()); });
}

const char* hepdeck_journal_allow_growth(const char* directory, std::int64_t bytes) noexcept {
  return run_change(directory, [&] { Quota(directory, kDefaultLimit).allow_growth(bytes); });
}

const char* hepdeck_journal_ceiling(std::int64_t held) noexcept {
  return json::result([&] { return to_string(ceiling_after_refusal(static_cast<std::uint64_t>(held))); });
}

const char* hepdeck_journal_check(const char* directory) noexcept {
  return run_change(directory, [] {});
}

/// The given watermarks apply if the cache has none stored.
const char* hepdeck_journal_usage(const char* directory, std::int64_t limit, std::int64_t low_watermark) noexcept {
  return json::result([&] {
    check_readable(directory);
    const Control control =
        read_control(directory)
            .value_or(Control{.limit = if_given<std::uint64_t>(limit).value_or(kDefaultLimit),
                              .chosen_low_watermark = if_given<std::uint64_t>(low_watermark).value_or(0)})
            .under_ceiling();
    const CacheUsage measured = measure_cache(directory);
    return json::object({{"bytes_used", to_string(measured.bytes)},
                         {"files", to_string(std::ranges::count_if(measured.entries, &EntryUse::in_use))},
                         {"limit", to_string(control.limit)},
                         {"low_watermark", to_string(control.low_watermark())},
                         {"bytes_pinned", to_string(measured.pinned)},
                         {"bytes_hit", to_string(control.traffic.hit)},
                         {"bytes_missed", to_string(control.traffic.missed)}});
  });
}

const char* hepdeck_journal_keys(const char* directory) noexcept {
  return json::result([&] {
    check_readable(directory);
    std::vector<std::string> names = entries_by_use(directory);
    for (std::string& name : names) name = json::text(name);
    return json::list(names);
  });
}

/// This function is called for each file of a listing, and so leaves `hepdeck_journal_check` to its caller.
const char* hepdeck_journal_report(const char* directory, const char* key) noexcept {
  return json::result([&]() -> std::string {
    const auto report = report_on(child_path(directory, checked_entry(key)));
    if (!report) return "null";
    return json::list({json::text(report->address), report->size ? to_string(*report->size) : "null",
                       to_string(report->bytes_cached), to_string(report->hits), to_string(report->last_use),
                       report->pinned ? "true" : "false"});
  });
}

const char* hepdeck_journal_ranges(const char* directory, const char* key) noexcept {
  return json::result([&] {
    check_readable(directory);
    std::vector<std::string> pairs;
    for (const Extent& extent : cached_extents(child_path(directory, checked_entry(key)))) {
      pairs.push_back(json::list({to_string(extent.start), to_string(extent.stop)}));
    }
    return json::list(pairs);
  });
}

const char* hepdeck_journal_verify(const char* directory, const char* key) noexcept {
  return json::result([&] {
    check_readable(directory);
    const Damage damage = find_damage(child_path(directory, checked_entry(key)));
    return json::list({to_string(damage.checked), to_string(damage.corrupt), to_string(damage.torn),
                       to_string(damage.unreadable_segments)});
  });
}

const char* hepdeck_journal_evict(const char* directory, const char* key) noexcept {
  return run_change(directory, [&] { evict(directory, checked_entry(key)); });
}

const char* hepdeck_journal_pin(const char* directory, const char* address) noexcept {
  return run_change(directory, [&] { pin(directory, address); });
}

const char* hepdeck_journal_unpin(const char* directory, const char* key) noexcept {
  return run_change(directory, [&] { unpin(directory, checked_entry(key)); });
}
}
#pragma GCC visibility pop

}  // namespace hepdeck
