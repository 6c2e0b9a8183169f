#include "plugin/file_state.hpp"

#include <future>

#include "origins/http_source.hpp"
#include "origins/mount_source.hpp"
#include "read/address.hpp"
#include "read/cached_file.hpp"
#include "xrdcl/outage.hpp"
#include "xrdcl/xrootd_origin.hpp"

namespace hepdeck {
namespace {

// Calls `start` with a callback, waits for that to be called, and returns its argument.
template <typename Answer>
Answer awaited(const auto& start) {
  const auto promise = std::make_shared<std::promise<Answer>>();
  auto answer = promise->get_future();
  start([promise](const Answer& given) { promise->set_value(given); });
  return answer.get();
}

FileState with_head(Origin& origin, const Identity& identity, Counters& counters) {
  Bytes head(std::min(identity.size, CachedFile::kHeadSize));
  if (head.empty()) return {.status = {}, .identity = identity};
  wait_until_settled(identity);
  const auto outcome =
      awaited<Outcome>([&](Done done) { origin.fetch({{.start = 0, .data = head}}, {}, std::move(done)); });
  if (outcome.kind == Outcome::Kind::kFailed) return {.status = std::any_cast<Status>(outcome.error)};
  if (outcome.kind == Outcome::Kind::kShort) return {.status = changed_while_read()};
  counters.add(Count::kChecked, head.size());
  return {.status = {}, .identity = identity, .head = std::move(head)};
}

FileState state_by_xrootd(const std::string& url, const Route& route) {
  if (const auto outage = route.offline ? known_outage(url) : std::nullopt) return {.status = *outage};
  const auto file = make_plain_file();
  const auto asked = std::chrono::steady_clock::now();
  XrdCl::StatInfo* answered = nullptr;
  Status status = file->Open(url, XrdCl::OpenFlags::Read);
  if (status.IsOK()) status = file->Stat(false, answered);
  const std::unique_ptr<XrdCl::StatInfo> info(answered);
  if (!status.IsOK()) {
    if (route.offline && is_outage(status)) record_outage(url, status, asked);
    return {.status = status};
  }
  XrootdOrigin origin(file);
  return with_head(origin, identify("", *info, *file), *route.counters);
}

}  // namespace

Identity identify(const std::string& address, const XrdCl::StatInfo& info, const XrdCl::File& file) {
  std::string server;
  file.GetProperty("DataServer", server);
  server.erase(0, server.rfind('@') + 1);
  // Only the extended stat format has a change time, and only there is the id known to be an inode.
  const std::string stamp = info.ExtendedFormat() ? info.GetId() + ' ' + std::to_string(info.GetChangeTime()) : "";
  return {.address = address,
          .size = info.GetSize(),
          .modified = info.GetModTime(),
          .head = {},
          .server = hash64(bytes_of(server)),
          .stamp = hash64(bytes_of(stamp))};
}

FileState state_of(const std::string& location, const Route& route) {
  if (is_xrootd_url(location)) return state_by_xrootd(location, route);
  std::shared_ptr<Source> source;
  if (is_http_url(location)) {
    source = std::make_shared<HttpSource>(location, route.counters);
  } else if (const auto path = path_of(location)) {
    source = std::make_shared<MountSource>(*path);
  } else {
    return {.status = {XrdCl::stError, XrdCl::errNotSupported}};
  }
  const auto opening = awaited<Source::Opening>([&](Source::Opened opened) { source->open(std::move(opened)); });
  if (!opening.status.IsOK()) return {.status = opening.status};
  return with_head(*source, opening.identity, *route.counters);
}

}  // namespace hepdeck
