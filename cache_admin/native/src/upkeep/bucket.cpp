// The C function through which `hepdeck_cache.bucket.tier` looks after an object cache. See upkeep/answer.hpp.
#include <cmath>

#include "bucket/inspection.hpp"
#include "bucket/layout.hpp"
#include "bucket/link.hpp"
#include "bucket/watermarks.hpp"
#include "upkeep/answer.hpp"

namespace hepdeck::bucket {
namespace {

using std::to_string;

std::string milliseconds_of(double seconds) { return to_string(std::llround(seconds * 1000)); }

std::string answer_prepare(const Link& link, const std::string& /*nothing*/) {
  try {
    prepare(link.objects(), link.terms());
    return "null";
  } catch (const StoreDown& failure) {
    return json::text(failure.what());
  }
}

std::string answer_usage(const Link& link, const std::string& /*nothing*/) {
  const Terms terms = stored_terms(link.objects()).value_or(link.terms());
  std::uint64_t used = 0;
  std::uint64_t pinned = 0;
  const std::vector<Tally> tallies = survey(link.objects());
  for (const Tally& tally : tallies) {
    used += tally.bytes;
    pinned += tally.pinned ? tally.bytes : 0;
  }
  return json::object({{"bytes_used", to_string(used)},
                       {"files", to_string(tallies.size())},
                       {"limit", terms.limit == 0 ? "null" : to_string(terms.limit)},
                       {"low_watermark", terms.limit == 0 ? "null" : to_string(terms.floor())},
                       {"bytes_pinned", to_string(pinned)}});
}

std::string answer_folders(const Link& link, const std::string& /*nothing*/) {
  std::vector<std::string> names;
  for (const Tally& tally : survey(link.objects())) names.push_back(json::text(tally.folder));
  return json::list(names);
}

std::string answer_report(const Link& link, const std::string& folder) {
  const auto report = report_on(link.objects(), folder);
  if (!report) return "null";
  return json::list({json::text(report->address), report->size ? to_string(*report->size) : "null",
                     to_string(report->bytes_cached), to_string(report->hits), milliseconds_of(report->last_use),
                     report->pinned ? "true" : "false"});
}

std::string answer_ranges(const Link& link, const std::string& folder) {
  std::vector<std::string> pairs;
  for (const Extent& extent : union_of(Folder::look(link.objects(), folder).current())) {
    pairs.push_back(json::list({to_string(extent.start), to_string(extent.stop)}));
  }
  return json::list(pairs);
}

std::string answer_verify(const Link& link, const std::string& folder) {
  const Findings findings = verify(link.objects(), folder);
  return json::list({to_string(findings.checked), to_string(findings.corrupt), to_string(findings.broken)});
}

std::string answer_check(const Link& link, const std::string& /*nothing*/) {
  stored_terms(link.objects());
  return "null";
}

std::string answer_evict(const Link& link, const std::string& folder) {
  empty_folder(link.objects(), folder, Pin::kRemove);
  return "null";
}

std::string answer_pin(const Link& link, const std::string& address) {
  const ByteView content = bytes_of(address);
  link.objects().put(pin_key(folder_of(address)), Bytes(content.begin(), content.end()));
  return "null";
}

std::string answer_unpin(const Link& link, const std::string& folder) {
  link.objects().remove({pin_key(folder)});
  return "null";
}

std::string answer_folder(const Link& /*link*/, const std::string& address) { return json::text(folder_of(address)); }

}  // namespace

/// `settings` is as for `Settings::from_list`. Only "prepare", "usage" and "check" look at the format's version.
extern "C" [[gnu::visibility("default")]] const char* hepdeck_bucket(const char* settings, const char* operation,
                                                                     const char* argument) noexcept {
  return json::answer([&] {
    const std::map<std::string_view, std::string (*)(const Link&, const std::string&)> operations{
        {"prepare", answer_prepare}, {"usage", answer_usage},   {"folders", answer_folders}, {"report", answer_report},
        {"ranges", answer_ranges},   {"verify", answer_verify}, {"check", answer_check},     {"evict", answer_evict},
        {"pin", answer_pin},         {"unpin", answer_unpin},   {"folder", answer_folder},
    };
    const Link link(Settings::from_list(settings), std::make_shared<Counters>());
    return operations.at(operation)(link, argument);
  });
}

}  // namespace hepdeck::bucket
