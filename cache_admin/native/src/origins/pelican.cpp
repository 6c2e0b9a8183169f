#include "origins/pelican.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/per_process.hpp"
#include "origins/http_session.hpp"
#include "read/address.hpp"

namespace hepdeck {
namespace {

constexpr std::string_view kPelican = "pelican://";

struct Directors {
  std::mutex mutex;
  std::map<std::string, std::string> by_federation;
};

// Returns the value of "director_endpoint" in a federation's description, which is JSON, or nothing.
std::string director_in(const HttpResponse& response) {
  std::string json;
  std::ranges::transform(response.body, std::back_inserter(json), std::to_integer<char>);
  const std::size_t start = json.find('"', json.find(':', json.find(R"("director_endpoint")")));
  if (start == std::string::npos) return "";
  const std::string url = json.substr(start + 1, json.find('"', start + 1) - start - 1);
  return url.starts_with("https://") ? url.substr(0, url.find_last_not_of('/') + 1) : "";
}

}  // namespace

void find_director(const std::string& url, const std::function<void(const Status&, const std::string&)>& then) {
  const std::string sent = as_requested(url);
  if (!sent.starts_with(kPelican)) {
    then({}, url);
    return;
  }
  const std::string federation = server_of(sent).substr(kPelican.size());
  const std::string path = sent.substr(std::min(sent.find('/', kPelican.size()), sent.size()));
  auto& directors = per_process<Directors>();
  std::unique_lock lock(directors.mutex);
  const std::string known = directors.by_federation[federation];
  lock.unlock();
  if (!known.empty()) {
    then({}, known + path);
    return;
  }
  HttpRequest request;
  request.url = "https://" + federation + "/.well-known/pelican-configuration";
  request.max_body = std::uint64_t{1} << 16U;
  http_send(request, [&directors, federation, path, then](const HttpResponse& response) {
    const std::string director = response.status == 200 ? director_in(response) : "";
    Status status = response.status == 0 || response.status >= 500 ? failure_of(response) : Status();
    if (status.IsOK() && director.empty()) {
      status = {XrdCl::stError, XrdCl::errInvalidResponse, 0,
                "HTTP failed: " + federation + " is no Pelican federation"};
    }
    {
      const std::scoped_lock held(directors.mutex);
      directors.by_federation[federation] = director;
    }
    post([then, status, found = director + path] { then(status, found); });
  });
}

}  // namespace hepdeck
