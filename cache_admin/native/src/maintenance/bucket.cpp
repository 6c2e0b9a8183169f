// The C function through which `hepdeck_cache.bucket.tier` maintains an object cache. See maintenance/json.hpp.
#include <cmath>

#include "bucket/connection.hpp"
#include "bucket/eviction.hpp"
#include "bucket/format/layout.hpp"
#include "bucket/inspection.hpp"
#include "bucket/links.hpp"
#include "maintenance/json.hpp"

namespace hepdeck::bucket {
namespace {

using std::to_string;

std::string milliseconds_of(double seconds) { return to_string(std::llround(seconds * 1000)); }

std::string run_prepare(const Connection& connection, const std::string& /*nothing*/) {
  try {
    prepare(connection.objects(), connection.limits());
    return "null";
  } catch (const StoreDown& failure) {
    return json::text(failure.what());
  }
}

std::string run_usage(const Connection& connection, const std::string& /*nothing*/) {
  const Limits limits = stored_limits(connection.objects()).value_or(connection.limits());
  std::uint64_t used = 0;
  std::uint64_t pinned = 0;
  const std::vector<FolderUsage> folders = measure_folders(connection.objects());
  for (const FolderUsage& usage : folders) {
    used += usage.bytes;
    pinned += usage.pinned ? usage.bytes : 0;
  }
  return json::object({{"bytes_used", to_string(used)},
                       {"files", to_string(folders.size())},
                       {"limit", limits.limit == 0 ? "null" : to_string(limits.limit)},
                       {"low_watermark", limits.limit == 0 ? "null" : to_string(limits.eviction_target())},
                       {"bytes_pinned", to_string(pinned)}});
}

std::string run_folders(const Connection& connection, const std::string& /*nothing*/) {
  std::vector<std::string> names;
  for (const FolderUsage& usage : measure_folders(connection.objects())) names.push_back(json::text(usage.folder));
  return json::list(names);
}

std::string run_report(const Connection& connection, const std::string& folder) {
  const auto report = report_on(connection.objects(), folder);
  if (!report) return "null";
  return json::list({json::text(report->address), report->size ? to_string(*report->size) : "null",
                     to_string(report->bytes_cached), to_string(report->hits), milliseconds_of(report->last_use),
                     report->pinned ? "true" : "false"});
}

std::string run_ranges(const Connection& connection, const std::string& folder) {
  std::vector<std::string> pairs;
  for (const Extent& extent : union_of(Folder::load(connection.objects(), folder).current())) {
    pairs.push_back(json::list({to_string(extent.start), to_string(extent.stop)}));
  }
  return json::list(pairs);
}

std::string run_verify(const Connection& connection, const std::string& folder) {
  const VerifyResult verified = verify(connection.objects(), folder);
  return json::list({to_string(verified.checked), to_string(verified.corrupt), to_string(verified.broken)});
}

std::string run_check(const Connection& connection, const std::string& /*nothing*/) {
  stored_limits(connection.objects());
  return "null";
}

std::string run_evict(const Connection& connection, const std::string& folder) {
  empty_folder(connection.objects(), folder, Pin::kRemove);
  return "null";
}

std::string run_pin(const Connection& connection, const std::string& address) {
  const ByteView content = bytes_of(address);
  connection.objects().put(pin_key(folder_of(address)), Bytes(content.begin(), content.end()));
  return "null";
}

std::string run_unpin(const Connection& connection, const std::string& folder) {
  connection.objects().remove({pin_key(folder)});
  return "null";
}

std::string run_folder(const Connection& /*connection*/, const std::string& address) {
  return json::text(folder_of(address));
}

// Returns the address of the folder that has the bytes of `address`, which may be that of another copy.
std::string run_home(const Connection& connection, const std::string& address) {
  BucketEntries entries(connection.objects());
  const auto known = find_entry(address, entries);
  return json::text(known ? known->address : address);
}

}  // namespace

/// `settings` is a list for `Settings::from_list`. Only "prepare", "usage" and "check" look at the format's version.
extern "C" [[gnu::visibility("default")]] const char* hepdeck_bucket(const char* settings, const char* operation,
                                                                     const char* argument) noexcept {
  return json::result([&] {
    const std::map<std::string_view, std::string (*)(const Connection&, const std::string&)> operations{
        {"prepare", run_prepare}, {"usage", run_usage},   {"folders", run_folders}, {"report", run_report},
        {"ranges", run_ranges},   {"verify", run_verify}, {"check", run_check},     {"evict", run_evict},
        {"pin", run_pin},         {"unpin", run_unpin},   {"folder", run_folder},   {"home", run_home},
    };
    const Connection connection(Settings::from_list(settings), std::make_shared<Counters>());
    return operations.at(operation)(connection, argument);
  });
}

}  // namespace hepdeck::bucket
