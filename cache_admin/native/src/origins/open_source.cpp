#include "origins/open_source.hpp"

#include "read/address.hpp"
#include "read/empty_store.hpp"

namespace hepdeck {
namespace {

class UnreachableOrigin final : public Origin {
 public:
  explicit UnreachableOrigin(Status failure) : failure_(std::move(failure)) {
    failure_.SetErrorMessage(failure_.GetErrorMessage() +
                             ". Offline, only cached bytes can be read, and these are not");
  }

  void fetch(const Pieces& /*pieces*/, FetchOptions /*options*/, Done done) override { done(outcome_of(failure_)); }

 private:
  Status failure_;
};

// In a URL such as https://host/download?token=..., the credential that the address leaves out also chooses the file.
// Offline, the cache would serve whichever of those files was read last.
bool names_one_file(std::string_view location) {
  const std::size_t question = location.find('?');
  return !is_http_url(location) || question == std::string_view::npos ||
         location.substr(0, question).ends_with(".root");
}

OpenedSource unchecked(const Status& failure, const std::string& location, const Route& route) {
  const auto address = address_of(location);
  if (!route.offline || !route.store || !address || !is_unreachable(failure) || !names_one_file(location)) {
    return {.status = failure};
  }
  const auto file =
      CachedFile::open_unchecked(std::make_shared<UnreachableOrigin>(failure), *route.store, route.counters, *address);
  return {.status = file ? Status() : failure, .file = file};
}

}  // namespace

void open_source(const std::shared_ptr<Source>& source, const std::string& location, const Route& route,
                 std::function<void(const OpenedSource&)> then) {
  source->open([source, location, route, then = std::move(then)](const Source::Opening& opening) {
    if (!opening.status.IsOK()) {
      then(unchecked(opening.status, location, route));
      return;
    }
    Identity identity = opening.identity;
    const auto finish = [source, identity, counters = route.counters, then](std::shared_ptr<CachedFile> file) {
      if (!file) {
        file = std::make_shared<CachedFile>(source, std::make_unique<EmptyEntry>(), counters, Bytes(), identity.size);
      }
      then({.status = {}, .file = std::move(file), .modified = identity.modified});
    };
    if (const auto address = route.store ? address_of(location) : std::nullopt) {
      identity.address = *address;
      CachedFile::open(source, route.store, route.counters, identity, finish);
    } else {
      finish(nullptr);
    }
  });
}

}  // namespace hepdeck
