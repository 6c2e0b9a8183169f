// What the engine needs from ROOT that Python cannot do. Cling compiles it, in the kernel and in the runner parent.
#pragma once

#include <TClass.h>
#include <TClassEdit.h>
#include <TEntryList.h>
#include <TError.h>
#include <TH1.h>
#include <TInterpreter.h>
#include <TTree.h>
#include <ROOT/RDF/RMergeableValue.hxx>
#include <ROOT/RDataFrame.hxx>

#include <algorithm>
#include <cstdint>
#include <iostream>
#include <memory>
#include <mutex>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

namespace hepdeck {

/// Collects what ROOT reports as errors, in place of printing it. ROOT gives the cause of a failed open or read
/// nowhere else.
class ErrorLog {
 public:
  static void Begin() { previous = SetErrorHandler(&Handle); }

  static bool HasErrors() {
    const std::scoped_lock lock(mutex);
    return !errors.empty();
  }

  static std::vector<std::string> End() {
    SetErrorHandler(previous);
    const std::scoped_lock lock(mutex);
    return std::exchange(errors, {});
  }

 private:
  static void Handle(int level, bool abort, const char* location, const char* message) {
    if (level < kError || abort) {
      previous(level, abort, location, message);
      return;
    }
    const std::scoped_lock lock(mutex);
    if (errors.size() < kKept) {
      errors.push_back(std::string(location != nullptr ? location : "") + ": " + message);
    }
  }

  static constexpr std::size_t kKept = 1000;
  static inline ErrorHandlerFunc_t previous = nullptr;
  static inline std::mutex mutex;
  static inline std::vector<std::string> errors;
};

/// Returns Cling's flags for the folders that it searches, a word on each line. Only ".I" lists the system's folders.
inline std::string IncludeFolders() {
  std::ostringstream listing;
  auto* const terminal = std::cout.rdbuf(listing.rdbuf());
  gInterpreter->ProcessLine(".I");
  std::cout.rdbuf(terminal);
  return listing.str();
}

/// Collects what is written to std::cerr, as Cling's diagnostics are.
class Diagnostics {
 public:
  static void Begin() { terminal = std::cerr.rdbuf(text.rdbuf()); }

  static std::string End() {
    std::cerr.rdbuf(terminal);
    return std::exchange(text, {}).str();
  }

 private:
  static inline std::ostringstream text;
  static inline std::streambuf* terminal = nullptr;
};

/// Returns the name of a type with its qualifiers, between those of a wrapper.
template <typename T>
struct Spelled {
  static std::string Name() {
    int error = 0;
    const std::unique_ptr<char, decltype(&std::free)> name(TClassEdit::DemangleTypeIdName(typeid(Spelled), error),
                                                           &std::free);
    return name.get();
  }
};

/// TH1 has no getter for this setting.
struct HistogramDefaults : TH1 {
  static bool CountsOverflows() { return fgStatOverflows; }
};

/// Copies between a histogram and its row of Python's `Totals`. The numbers are addresses, and `squares` may be 0.
struct HistogramRow {
  static void Read(const TH1& histogram, std::uintptr_t row, std::uintptr_t squares) {
    auto* fields = reinterpret_cast<double*>(row);
    const bool has_squares = histogram.GetSumw2N() != 0;
    double sums[TH1::kNstat]{};
    histogram.GetStats(sums);
    fields[0] = histogram.GetEntries();
    fields[1] = has_squares;
    std::copy_n(sums, kFirstCell - 2, fields + 2);
    const double* cells = dynamic_cast<const TArrayD&>(histogram).GetArray();
    std::copy_n(cells, histogram.GetNcells(), fields + kFirstCell);
    if (squares != 0) {
      std::copy_n(has_squares ? histogram.GetSumw2()->GetArray() : cells, histogram.GetNcells(),
                  reinterpret_cast<double*>(squares));
    }
  }

  static void Write(TH1& empty, std::uintptr_t row, std::uintptr_t squares) {
    auto* fields = reinterpret_cast<double*>(row);
    std::copy_n(fields + kFirstCell, empty.GetNcells(), dynamic_cast<TArrayD&>(empty).GetArray());
    empty.GetSumw2()->Set(squares != 0 ? empty.GetNcells() : 0, reinterpret_cast<const double*>(squares));
    empty.PutStats(fields + 2);
    empty.SetEntries(fields[0]);
  }

  static constexpr int kFirstCell = 13;
};

/// Added to rdfentry_, which ROOT counts from the start of each event loop or file.
inline ULong64_t gEntryOffset = 0;

/// Returns a copy of a specification's samples. ROOT only moves them out, so this puts them back for the user.
inline std::vector<ROOT::RDF::Experimental::RSample> SamplesOf(ROOT::RDF::Experimental::RDatasetSpec& spec) {
  auto samples = ROOT::Internal::RDF::MoveOutSamples(spec);
  for (const auto& sample : samples) spec.AddSample(sample);
  return samples;
}

inline std::vector<Long64_t> EntriesOf(TEntryList& list) {
  std::vector<Long64_t> entries;
  for (Long64_t index = 0; index < list.GetN(); ++index) entries.push_back(list.GetEntry(index));
  return entries;
}

inline void SetEntryList(TTree& tree, const Long64_t* entries, std::size_t size) {
  auto* list = new TEntryList(&tree);
  list->SetDirectory(nullptr);
  list->SetBit(kCanDelete);  // which makes the tree its owner
  for (std::size_t index = 0; index < size; ++index) list->Enter(entries[index]);
  tree.SetEntryList(list);
}

namespace Mergeables = ROOT::Detail::RDF;

/// Whether a partial Mean or StdDev has seen no value. ROOT keeps the count private, but its dictionary knows where.
inline bool SawNothing(const Mergeables::RMergeableValue<double>& partial) {
  const auto offset = TClass::GetClass(typeid(partial))->GetDataMemberOffset("fCounts");
  if (offset == 0) {
    throw std::logic_error("this ROOT keeps no fCounts in a partial Mean or StdDev");
  }
  const auto* bytes = static_cast<const char*>(static_cast<const void*>(&partial));
  return *static_cast<const ULong64_t*>(static_cast<const void*>(bytes + offset)) == 0;
}

/// Merges varied means or standard deviations, one variation at a time, leaving out those that saw no value.
class VariedMoments : Mergeables::RMergeableVariationsBase {
 public:
  static void Merge(RMergeableVariationsBase& into, RMergeableVariationsBase& from) {
    auto& ours = into.*(&VariedMoments::fValues);
    auto& theirs = from.*(&VariedMoments::fValues);
    for (std::size_t i = 0; i < ours.size(); ++i) {
      auto& left = dynamic_cast<Mergeables::RMergeableValue<double>&>(*ours.at(i));
      const auto& right = dynamic_cast<const Mergeables::RMergeableValue<double>&>(*theirs.at(i));
      if (SawNothing(left)) {
        ours.at(i).swap(theirs.at(i));
      } else if (!SawNothing(right)) {
        Mergeables::MergeValues(left, right);
      }
    }
  }
};

}  // namespace hepdeck
