// A file that is read from whichever of its copies works.
#pragma once

#include <deque>
#include <mutex>
#include <set>

#include "origins/xrootd_source.hpp"

namespace hepdeck {

/// Tries each of a file's locations, and each server that they redirect to. Once a copy is open, no copy of another
/// version is read.
class Replicas final : public Origin, public std::enable_shared_from_this<Replicas> {
 public:
  struct Opening {
    Status status;
    Identity identity = {};
    /// The file's first bytes. There are none if the file is on tape.
    Bytes head = {};
    /// Whether offline use applies to every failure.
    bool is_outage = false;
    /// Whether the identity is a store's, and no copy is open yet.
    bool is_on_tape = false;
  };
  using Opened = std::function<void(const Opening&)>;

  /// `locations` are URLs or paths, and the first gives the file its address. Only a copy with the fingerprint
  /// `version` is accepted, unless that is zero.
  Replicas(std::vector<std::string> locations, Route route, OpenOptions options, Digest version = {});

  void open(Opened opened);
  /// Takes an earlier open's answer in place of a new one, if the store has bytes of that version. A copy is then
  /// opened only for a read that the store cannot serve.
  void open_as_checked(Opening checked, Opened opened);
  void fetch(const Pieces& pieces, FetchOptions options, Done done) override;
  /// Returns the open copy, if it is XrdCl's.
  [[nodiscard]] std::shared_ptr<XrdCl::File> xrootd_file() const;

 private:
  struct Candidate {
    std::string location;
    /// The servers that a redirector is asked to pass over, as "host:port".
    std::set<std::string> tried;
  };
  struct Copy {
    Candidate candidate;
    std::shared_ptr<Source> source;
  };
  struct Search;
  using SharedSearch = std::shared_ptr<Search>;

  /// Returns the candidates in the order in which to try them.
  [[nodiscard]] std::deque<Candidate> candidates() const;
  void try_next(const SharedSearch& search);
  void take_sample(const SharedSearch& search, const Copy& copy, const Source::Opening& opening);
  void accept(const SharedSearch& search, const Copy& copy, const Opening& opening);
  void reject(const SharedSearch& search, const Copy& copy, const Status& status, bool is_outage = false);
  [[nodiscard]] bool is_expected(const Identity& identity) const;

  /// Replaces `failed`, unless another fetch has, and then calls `then` with the outcome of the search.
  void replace(const std::shared_ptr<Source>& failed, const Status& failure, std::function<void(const Status&)> then);

  std::vector<std::string> locations_;
  Route route_;
  OpenOptions options_;
  Digest version_;
  std::string address_;

  mutable std::mutex mutex_;
  Copy current_;
  /// The identity of the first copy, or of the cached bytes of a file on tape.
  std::optional<Identity> first_;
  /// How many copies have been given up since the last fetch that worked.
  int failures_ = 0;
  std::vector<std::function<void(const Status&)>> waiting_;
};

}  // namespace hepdeck
