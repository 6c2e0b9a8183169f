#include "bucket/s3/s3.hpp"

#include <algorithm>
#include <fstream>
#include <future>
#include <iterator>
#include <thread>

#include "bucket/s3/encoding.hpp"

namespace hepdeck::bucket {
namespace {

constexpr std::size_t kRequestsAtOnce = 16;
constexpr std::uint64_t kLongestError = 64UL << 10;
constexpr std::uint64_t kLongestPage = 16UL << 20;

std::string text_of(const HttpResponse& response) {
  std::string text(response.body.size(), '\0');
  std::ranges::transform(response.body, text.begin(), [](std::byte byte) { return static_cast<char>(byte); });
  return text;
}

bool is_transient(const HttpResponse& response) {
  // Amazon reports a connection that was idle for too long as a bad request.
  if (response.status == 400) return element_text(text_of(response), "Code") == "RequestTimeout";
  return response.status == 0 || response.status == 408 || response.status == 429 || response.status >= 500;
}

bool is_absent(const HttpResponse& response) {
  return response.status == 404 && element_text(text_of(response), "Code") == "NoSuchKey";
}

// Only the error code is shown, since the rest of a response may quote the request, and with it a session token.
[[noreturn]] void throw_failure(const HttpResponse& response) {
  if (response.status == 0 && response.unreachable) throw StoreDown("it cannot be reached: " + response.error);
  if (response.status == 0) throw StoreError("the connection fails: " + response.error);
  const std::string code = element_text(text_of(response), "Code").substr(0, 64);
  const std::string answer = " (HTTP " + std::to_string(response.status) + (code.empty() ? "" : ", " + code) + ')';
  if (is_transient(response)) throw StoreDown("the store fails" + answer);
  const std::map<std::string_view, const char*> causes{
      {"", "its endpoint does not answer as an S3 store"},
      {"NoSuchBucket", "there is no such bucket"},
      {"InvalidAccessKeyId", "the store does not know the access key"},
      {"SignatureDoesNotMatch", "the secret key is wrong"},
      {"ExpiredToken", "the session token has expired"},
      {"InvalidToken", "the session token is wrong"},
      {"InvalidTokenId", "the session token is wrong"},
      {"AuthorizationHeaderMalformed", "the region or the access key is wrong"},
      {"PermanentRedirect", "the bucket is in another region"},
      {"RequestTimeTooSkewed", "this host's clock and the store's differ"},
  };
  const auto cause = causes.find(code);
  throw StoreError((cause == causes.end() ? "the store refuses" : cause->second) + answer);
}

// The access file is read for every request, because its keys are renewed while a worker lives.
Settings access_in(const Settings& settings) {
  const std::string path = settings["HEPDECK_BUCKET_ACCESS_FILE"];
  if (path.empty()) return settings;
  std::ifstream file(path, std::ios::binary);
  const std::string list = std::string(std::istreambuf_iterator(file), {}) + '\0';
  return Settings::from_list(list.c_str());
}

std::future<HttpResponse> start_request(HttpRequest request) {
  const auto promise = std::make_shared<std::promise<HttpResponse>>();
  auto future = promise->get_future();
  http_send(std::move(request), [promise](HttpResponse response) { promise->set_value(std::move(response)); });
  return future;
}

}  // namespace

S3::S3(Settings settings, Clock::duration timeout)
    : settings_(std::move(settings)), prefix_(settings_["HEPDECK_BUCKET_PREFIX"]), timeout_(timeout) {}

void S3::list(const std::string& prefix, const std::function<void(ObjectInfo)>& each) {
  const std::string query = "list-type=2&prefix=" + percent_encoded(prefix_ + prefix);
  std::string token;
  do {
    const std::string from = token.empty() ? "?" : "?continuation-token=" + percent_encoded(token) + '&';
    const Call call{.method = "GET", .target = from + query};
    const HttpResponse response = std::move(send({&call, 1}).front());
    auto page = response.status == 200 ? parse_listing(text_of(response)) : std::nullopt;
    if (!page || (!token.empty() && page->next == token)) throw_failure(response);
    for (ObjectInfo& object : page->objects) {
      if (!object.key.starts_with(prefix_ + prefix)) continue;
      object.key.erase(0, prefix_.size());
      each(std::move(object));
    }
    token = page->next;
  } while (!token.empty());
}

std::vector<std::optional<Bytes>> S3::get(const std::vector<Slice>& slices) {
  std::vector<Call> calls;
  calls.reserve(slices.size());
  for (const Slice& slice : slices) calls.push_back({.method = "GET", .target = path_of(slice.key), .slice = &slice});
  std::vector<std::optional<Bytes>> found;
  for (HttpResponse& response : send(calls)) {
    const Call& call = calls[found.size()];
    if (response.status == 206 || (response.status == 200 && call.slice->start == 0)) {
      found.emplace_back(std::move(response.body));
    } else if (is_absent(response)) {
      found.emplace_back();
    } else if (response.status == 416 || (is_transient(response) && is_object_damaged(call))) {
      found.emplace_back(Bytes());
    } else {
      throw_failure(response);
    }
  }
  return found;
}

void S3::put(const std::string& key, const Bytes& content) {
  const Call call{.method = "PUT", .target = path_of(key), .body = &content};
  const auto responses = send({&call, 1});
  if (responses.front().status != 200) throw_failure(responses.front());
}

void S3::remove(const std::vector<std::string>& keys) {
  std::vector<Call> calls;
  calls.reserve(keys.size());
  for (const std::string& key : keys) calls.push_back({.method = "DELETE", .target = path_of(key)});
  for (const HttpResponse& response : send(calls)) {
    if (response.status / 100 != 2 && !is_absent(response)) throw_failure(response);
  }
}

// A store that finds its own copy of an object damaged answers as if it were busy, or breaks off. It does so every time
// for that object, while it still reports that another key does not exist.
bool S3::is_object_damaged(const Call& call) const {
  const Slice other{.key = call.slice->key + ".none", .start = 0, .size = 1};
  const std::vector<Call> calls{{.method = "GET", .target = path_of(other.key), .slice = &other}, call};
  const auto responses = send(calls);
  return is_absent(responses[0]) && is_transient(responses[1]);
}

std::vector<HttpResponse> S3::send(std::span<const Call> calls) const {
  std::vector<HttpResponse> responses;
  while (!calls.empty()) {
    const auto wave = calls.first(std::min(calls.size(), kRequestsAtOnce));
    calls = calls.subspan(wave.size());
    std::ranges::move(send_at_once(wave), std::back_inserter(responses));
  }
  return responses;
}

std::vector<HttpResponse> S3::send_at_once(std::span<const Call> calls) const {
  auto deadline = Clock::now() + timeout_;
  for (const Call& call : calls) {
    deadline += transfer_time((call.slice ? call.slice->size : 0) + (call.body ? call.body->size() : 0));
  }
  // A request that has not been sent has the status 0, like one that got no response.
  std::vector<HttpResponse> responses(calls.size());
  const auto attempt = [&] {
    std::map<std::size_t, std::future<HttpResponse>> answers;
    for (std::size_t i = 0; i < calls.size(); ++i) {
      if (is_transient(responses[i])) answers[i] = start_request(request_for(calls[i]));
    }
    for (auto& [i, answer] : answers) {
      if (answer.wait_until(deadline) != std::future_status::ready) throw StoreDown("it does not answer in time");
      responses[i] = answer.get();
    }
  };
  attempt();
  // Even a healthy store fails a request now and then, and expects it to be sent again.
  if (std::ranges::any_of(responses, is_transient)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    attempt();
  }
  return responses;
}

HttpRequest S3::request_for(const Call& call) const {
  const Settings access = access_in(settings_);
  const std::string endpoint = access["HEPDECK_BUCKET_ENDPOINT"];
  Signer signer{.region = access["HEPDECK_BUCKET_REGION"],
                .access_key = access["HEPDECK_BUCKET_ACCESS_KEY"],
                .secret_key = access["HEPDECK_BUCKET_SECRET_KEY"]};
  if (endpoint.empty() || signer.access_key.empty()) throw StoreError("this process has no keys for it");
  HttpRequest request;
  request.method = call.method;
  request.url = endpoint + '/' + percent_encoded(settings_["HEPDECK_BUCKET_NAME"]) + call.target;
  request.signer = std::move(signer);
  // Packs have checksums of their own, and SHA-256 at both ends would cost more than the rest of an upload.
  request.headers = {"x-amz-content-sha256: UNSIGNED-PAYLOAD"};
  if (const std::string token = access["HEPDECK_BUCKET_TOKEN"]; !token.empty()) {
    request.headers.push_back("x-amz-security-token: " + token);
  }
  request.max_body = call.slice ? std::max(call.slice->size, kLongestError) : kLongestPage;
  if (const Slice* slice = call.slice) {
    const std::uint64_t last = slice->start + slice->size - 1;
    request.headers.push_back("Range: bytes=" + std::to_string(slice->start) + '-' + std::to_string(last));
  }
  if (call.body) request.body = *call.body;
  return request;
}

std::string S3::path_of(const std::string& key) const { return '/' + percent_encoded(prefix_ + key, "/"); }

}  // namespace hepdeck::bucket
