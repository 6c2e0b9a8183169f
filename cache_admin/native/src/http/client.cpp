#include "http/client.hpp"

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

#include "http/transfer.hpp"

namespace hepdeck {
namespace {

using Transfers = std::vector<std::unique_ptr<Transfer>>;

constexpr const char* kExiting = "The process is ending";

// This mutex is held while the loop works in libcurl and OpenSSL, and across a fork, so that a child finds none of
// their locks taken.
std::mutex curl_mutex;
// Guards the queue. A fork must not hold it: XrdCl's own fork handler waits for threads that may be sending.
std::mutex queue_mutex;

// The thread that drives all transfers. It is never destroyed, because files may be closed at any point of an exit.
class Loop {
 public:
  Loop() {
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, 64L);
    thread_ = std::thread([this] { run(); });
  }

  /// The caller holds `queue_mutex`.
  void add(std::unique_ptr<Transfer> transfer) {
    waiting_.push_back(std::move(transfer));
    curl_multi_wakeup(multi_);
  }

  void stop() {
    {
      const std::scoped_lock lock(queue_mutex);
      stopping_ = true;
      curl_multi_wakeup(multi_);
    }
    if (thread_.get_id() != std::this_thread::get_id()) thread_.join();
  }

 private:
  void run() {
    // Signals are for the program's own threads, and a broken connection must not raise SIGPIPE.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    for (bool last = false; !last;) {
      std::unique_lock queue(queue_mutex);
      last = stopping_;
      Transfers added = std::exchange(waiting_, {});
      queue.unlock();
      const Transfers ended = last ? abandon(std::move(added)) : advance(std::move(added));
      for (const auto& transfer : ended) transfer->run_callback();
      if (ended.empty() && !last) curl_multi_poll(multi_, nullptr, 0, running_.empty() ? 3'600'000 : 1000, nullptr);
    }
  }

  Transfers advance(Transfers added) {
    const std::scoped_lock lock(curl_mutex);
    Transfers ended;
    for (auto& transfer : added) {
      CURL* handle = transfer->handle();
      if (handle == nullptr) {
        ended.push_back(std::move(transfer));
      } else if (const CURLMcode result = curl_multi_add_handle(multi_, handle); result != CURLM_OK) {
        transfer->fail(curl_multi_strerror(result));
        ended.push_back(std::move(transfer));
      } else {
        running_.emplace(handle, std::move(transfer));
      }
    }
    int count = 0;
    curl_multi_perform(multi_, &count);
    while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
      ended.push_back(remove(message->easy_handle, message->data.result));
    }
    return ended;
  }

  Transfers abandon(Transfers ended) {
    const std::scoped_lock lock(curl_mutex);
    while (!running_.empty()) ended.push_back(remove(running_.begin()->first, CURLE_ABORTED_BY_CALLBACK));
    for (const auto& transfer : ended) transfer->fail(kExiting);
    return ended;
  }

  std::unique_ptr<Transfer> remove(CURL* handle, CURLcode result) {
    curl_multi_remove_handle(multi_, handle);
    auto transfer = std::move(running_.extract(handle).mapped());
    transfer->end(result);
    return transfer;
  }

  CURLM* multi_ = curl_multi_init();
  Transfers waiting_;
  std::map<CURL*, std::unique_ptr<Transfer>> running_;
  bool stopping_ = false;
  std::thread thread_;
};

// `queue_mutex` guards both variables.
Loop* loop = nullptr;
bool exiting = false;

void stop_at_exit() {
  std::unique_lock lock(queue_mutex);
  exiting = true;
  Loop* last = loop;
  lock.unlock();
  if (last != nullptr) last->stop();
}

// The parent's loop is left as it is: to close its connections here would end their TLS sessions there.
void reset_in_child() {
  loop = nullptr;
  curl_mutex.unlock();
  std::construct_at(&queue_mutex);
}

void set_up() {
  curl_global_init(CURL_GLOBAL_DEFAULT);
  // This exit handler is registered after OpenSSL's, and so runs before it.
  std::ignore = std::atexit(stop_at_exit);
  pthread_atfork([] { curl_mutex.lock(); }, [] { curl_mutex.unlock(); }, reset_in_child);
}

void set_up_once() {
  static std::once_flag once;
  std::call_once(once, set_up);
}

}  // namespace

Connections new_connections() {
  set_up_once();
  CURLSH* share = curl_share_init();
  curl_share_setopt(share, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT);
  // A forked child leaves the connections open, as it does the loop's.
  return {share, [process = ::getpid()](CURLSH* used) {
            std::unique_lock queue(queue_mutex);
            const bool is_usable = process == ::getpid() && !exiting;
            queue.unlock();
            const std::scoped_lock lock(curl_mutex);
            if (is_usable) curl_share_cleanup(used);
          }};
}

void http_send(HttpRequest request, std::function<void(HttpResponse)> done) {
  set_up_once();
  auto transfer = std::make_unique<Transfer>(std::move(request), std::move(done));
  std::unique_lock lock(queue_mutex);
  if (exiting) {
    lock.unlock();
    transfer->fail(kExiting);
    transfer->run_callback();
    return;
  }
  if (loop == nullptr) loop = std::make_unique<Loop>().release();
  loop->add(std::move(transfer));
}

}  // namespace hepdeck
