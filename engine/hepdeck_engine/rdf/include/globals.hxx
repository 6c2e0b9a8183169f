// Copies the values of the user's globals from the kernel to runners, and seeds their generators. Cling compiles this
// in both.
#pragma once

#include <TBufferFile.h>
#include <TClass.h>
#include <TClassEdit.h>
#include <TF1.h>
#include <TH1.h>
#include <TRandom.h>
#include <TString.h>

#include <array>
#include <cstring>
#include <memory>
#include <new>
#include <optional>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

namespace hepdeck {

template <typename T>
struct Tag {
  friend auto ExposedBy(Tag);
};

/// Makes `ExposedBy(Tag<T>{})` return the pointers. An explicit instantiation of this template may name private
/// members.
template <typename T, auto... pointers>
struct Expose {
  friend auto ExposedBy(Tag<T>) { return std::make_tuple(pointers...); }
};

#define HEPDECK_TRAIT(name, ...)         \
  template <typename T, typename = void> \
  inline constexpr bool name = false;    \
  template <typename T>                  \
  inline constexpr bool name<T, std::void_t<__VA_ARGS__>> = true;
HEPDECK_TRAIT(kHasFields, decltype(ExposedBy(Tag<T>{})))
HEPDECK_TRAIT(kIsTuple, decltype(std::get<std::tuple_size<T>::value - 1>(std::declval<T&>())))
HEPDECK_TRAIT(kIsContainer, decltype(std::declval<T&>().clear()), decltype(std::declval<T&>().begin()),
              typename T::value_type)
HEPDECK_TRAIT(kIsArray, decltype(std::declval<T&>().data()))
HEPDECK_TRAIT(kIsMap, typename T::mapped_type)
HEPDECK_TRAIT(kIsSet, typename T::key_type)
HEPDECK_TRAIT(kIsSmartPointer, typename T::element_type, decltype(std::declval<T&>().reset()))
HEPDECK_TRAIT(kIsOptional, decltype(std::declval<T&>().has_value()), typename T::value_type)
HEPDECK_TRAIT(kIsEngine, decltype(std::declval<T&>().discard(1)))
HEPDECK_TRAIT(kIsDistribution, typename T::param_type)
#undef HEPDECK_TRAIT

[[noreturn]] inline void Refuse(const std::type_info& type) {
  int error = 0;
  const std::unique_ptr<char, decltype(&std::free)> name(TClassEdit::DemangleTypeIdName(type, error), &std::free);
  throw std::runtime_error(std::string("it is or holds a ") + (name ? name.get() : type.name()));
}

/// Returns the class of an object, or throws unless ROOT can store the object whole.
inline TClass* StorableClass(const std::type_info& type, const TObject* object) {
  TClass* found = TClass::GetClass(type);
  const auto* function = dynamic_cast<const TF1*>(object);
  // Of a function that is not a formula, ROOT stores only some samples.
  const bool is_whole = found != nullptr && found->HasDictionary() && !found->InheritsFrom("TDirectory") &&
                        !found->InheritsFrom("TTree") && (function == nullptr || function->GetFormula() != nullptr);
  if (!is_whole) Refuse(type);
  const TString name = found->GetName();
  const bool is_value = name.BeginsWith("ROOT::Math::") || name == "TMVA::Experimental::RBDT";
  if (object != nullptr ? found->GetClassVersion() < 1 : !is_value) Refuse(type);
  return found;
}

/// Empties a histogram's buffer. A histogram without a range would do so when first read, and so seem to be changed.
inline void Settle(TObject* object) {
  if (auto* histogram = dynamic_cast<TH1*>(object)) histogram->BufferEmpty(1);
}

/// Writes the object, or reads another into its place.
inline void StreamObject(TBuffer& buffer, const std::type_info& type, void* address, TObject* object) {
  TClass* found = StorableClass(type, object);
  std::string name = found->GetName();
  buffer.IsReading() ? buffer.ReadStdString(&name) : buffer.WriteStdString(&name);
  if (name != found->GetName()) Refuse(type);
  if (buffer.IsReading()) {
    found->Destructor(address, true);
    found->New(address);
  }
  found->Streamer(address, buffer);
  if (buffer.IsReading()) Settle(object);
}

template <typename T>
void Stream(TBuffer& buffer, T& value);

template <typename T>
T Streamed(TBuffer& buffer, T value) {
  Stream(buffer, value);
  return value;
}

template <typename T>
void StreamPointer(TBuffer& buffer, T*& pointer) {
  using Target = std::remove_const_t<T>;
  if (!Streamed(buffer, pointer != nullptr)) {
    pointer = nullptr;
  } else if constexpr (std::is_same_v<T, const char>) {
    const std::string text = Streamed(buffer, std::string(buffer.IsReading() ? "" : pointer));
    if (buffer.IsReading()) pointer = strdup(text.c_str());
  } else if constexpr (std::is_base_of_v<TObject, std::conditional_t<std::is_class_v<Target>, Target, Tag<void>>>) {
    if (buffer.IsReading()) {
      TObject* object = buffer.ReadObject(TObject::Class());
      Settle(object);
      pointer = dynamic_cast<T*>(object);
    } else {
      StorableClass(typeid(*pointer), pointer);
      buffer.WriteObject(pointer);
    }
  } else if constexpr (kHasFields<Target> || kIsContainer<Target>) {
    if constexpr (std::is_default_constructible_v<Target>) {
      if (buffer.IsReading()) pointer = new Target();
      if (typeid(*pointer) == typeid(T)) return Stream(buffer, *pointer);
    }
    Refuse(typeid(*pointer));
  } else {
    Refuse(typeid(T*));
  }
}

template <typename T>
void StreamContainer(TBuffer& buffer, T& container) {
  const std::size_t size = Streamed(buffer, container.size());
  if (buffer.IsWriting()) {
    for (const typename T::value_type& element : container) Stream(buffer, element);
    return;
  }
  container.clear();
  for (std::size_t index = 0; index < size; ++index) {
    if constexpr (kIsMap<T>) {
      std::pair<typename T::key_type, typename T::mapped_type> element{};
      Stream(buffer, element);
      container.insert(container.end(), std::move(element));
    } else {
      typename T::value_type element{};
      Stream(buffer, element);
      if constexpr (kIsSet<T>) {
        container.insert(container.end(), std::move(element));
      } else {
        container.push_back(std::move(element));
      }
    }
  }
}

template <typename T>
constexpr bool CanBeFilled() {
  if constexpr (kIsContainer<T> || kIsOptional<T>) return std::is_default_constructible_v<typename T::value_type>;
  return false;
}

/// Writes the value to the buffer or reads it from there, whichever the buffer is for.
template <typename Qualified>
void Stream(TBuffer& buffer, Qualified& qualified) {
  using T = std::remove_cv_t<Qualified>;
  T& value = const_cast<T&>(qualified);
  if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    auto* bytes = reinterpret_cast<Char_t*>(&value);
    buffer.IsReading() ? buffer.ReadFastArray(bytes, sizeof(T)) : buffer.WriteFastArray(bytes, sizeof(T));
  } else if constexpr (std::extent_v<T> > 0) {
    for (auto& element : value) Stream(buffer, element);
  } else if constexpr (std::is_pointer_v<T>) {
    StreamPointer(buffer, value);
  } else if constexpr (!std::is_class_v<T>) {
    Refuse(typeid(T));
  } else if constexpr (std::is_same_v<T, TString>) {
    value.Streamer(buffer);
  } else if constexpr (std::is_base_of_v<TObject, T>) {
    StreamObject(buffer, typeid(value), dynamic_cast<void*>(&value), &value);
  } else if constexpr (kHasFields<T>) {
    std::apply([&](auto... fields) { (Stream(buffer, value.*fields), ...); }, ExposedBy(Tag<T>{}));
  } else if constexpr (kIsContainer<T> && CanBeFilled<T>()) {
    StreamContainer(buffer, value);
  } else if constexpr (kIsOptional<T> && CanBeFilled<T>()) {
    const bool is_set = Streamed(buffer, value.has_value());
    if (buffer.IsReading()) is_set ? void(value.emplace()) : value.reset();
    if (is_set) Stream(buffer, *value);
  } else if constexpr (kIsSmartPointer<T>) {
    auto* pointer = value.get();
    StreamPointer(buffer, pointer);
    if (buffer.IsReading()) value.reset(pointer);
  } else if constexpr (kIsTuple<T>) {
    if constexpr (kIsArray<T>) {
      for (auto& element : value) Stream(buffer, element);
    } else {
      std::apply([&](auto&... parts) { (Stream(buffer, parts), ...); }, value);
    }
  } else {
    StreamObject(buffer, typeid(T), &value, nullptr);
  }
}

/// Makes an object whose value is yet to be set. Without a default constructor, each of its fields is made so.
template <typename T>
void MakeBlank(void* address) {
  if constexpr (std::is_array_v<T>) {
    for (auto& element : *static_cast<T*>(address)) MakeBlank<std::remove_extent_t<T>>(&element);
  } else if constexpr (std::is_default_constructible_v<T> && !kHasFields<T>) {
    ::new (address) T();
  } else if constexpr (kHasFields<T> && !std::is_polymorphic_v<T>) {
    auto& value = *static_cast<T*>(address);
    std::apply(
        [&](auto... fields) {
          (MakeBlank<std::remove_cv_t<std::remove_reference_t<decltype(value.*fields)>>>(
               const_cast<void*>(static_cast<const void*>(std::addressof(value.*fields)))),
           ...);
        },
        ExposedBy(Tag<T>{}));
  } else if constexpr (std::is_default_constructible_v<T>) {
    ::new (address) T();
  } else {
    Refuse(typeid(T));
  }
}

/// Returns zeroed memory for a global that no expression reads.
template <typename T>
T& Unused() {
  using Plain = std::remove_reference_t<T>;
  return *static_cast<Plain*>(
      std::memset(::operator new(sizeof(Plain), std::align_val_t(alignof(Plain))), 0, sizeof(Plain)));
}

/// Returns a global that is yet to be given the kernel's value.
template <typename T>
T& Blank() {
  using Plain = std::remove_cv_t<std::remove_reference_t<T>>;
  auto& value = Unused<Plain>();
  MakeBlank<Plain>(std::addressof(value));
  return value;
}

/// Points a blank pointer to an object of the class that comes next in the buffer.
template <typename T>
void MakeTarget(TBuffer& buffer, T*& pointer) {
  if constexpr (std::is_base_of_v<TObject, T>) {
    const Int_t offset = buffer.Length();
    std::string name;
    buffer.ReadStdString(&name);
    buffer.SetBufferOffset(offset);
    TClass* found = TClass::GetClass(name.c_str());
    pointer = dynamic_cast<T*>(static_cast<TObject*>(found->DynamicCast(TObject::Class(), found->New())));
  } else {
    pointer = &Blank<T>();
  }
}

/// A pointer that cannot be changed keeps its target, which is given the kernel's contents.
template <typename T>
void StreamVariable(TBuffer& buffer, T&& variable) {
  using Plain = std::remove_reference_t<T>;
  if constexpr (std::is_pointer_v<Plain> && (std::is_const_v<Plain> || !std::is_reference_v<T>)) {
    if constexpr (std::is_class_v<std::remove_pointer_t<Plain>>) {
      if constexpr (std::is_reference_v<T>) {
        if (buffer.IsReading() && variable == nullptr)
          MakeTarget(buffer, const_cast<std::remove_const_t<Plain>&>(variable));
      }
      if (variable != nullptr) return Stream(buffer, *variable);
    }
    Refuse(typeid(Plain));
  } else {
    Stream(buffer, variable);
  }
}

/// In the kernel, writes numbers drawn from a generator. In a runner, seeds the generator with those and with `chunk`.
template <typename T>
void StreamSeeds(TBuffer& buffer, T& generator, unsigned chunk) {
  if constexpr (std::is_pointer_v<T> || kIsSmartPointer<std::remove_const_t<T>>) {
    if (Streamed(buffer, bool(generator)) != bool(generator)) throw std::runtime_error("it is null on one side only");
    if (generator) StreamSeeds(buffer, *generator, chunk);
  } else if constexpr (std::is_base_of_v<TRandom, T>) {
    const unsigned drawn = Streamed(buffer, buffer.IsWriting() ? generator.Integer(kMaxUInt) : 0);
    if (buffer.IsReading()) generator.SetSeed(std::max(drawn ^ chunk, 1u));  // 0 would mean any seed
  } else if constexpr (kIsEngine<T>) {
    std::seed_seq seeds{Streamed(buffer, buffer.IsWriting() ? unsigned(generator()) : 0), chunk};
    if (buffer.IsReading()) generator.seed(seeds);
  } else if constexpr (kIsDistribution<T>) {
    std::stringstream text;
    text << generator;
    text.str(Streamed(buffer, text.str()));
    if (buffer.IsReading()) text >> generator, generator.reset();
  } else {
    if (Streamed(buffer, std::size(generator)) < std::size(generator)) throw std::runtime_error("it is too short");
    for (auto& each : generator) StreamSeeds(buffer, each, chunk);
  }
}

using Streamer = void(TBuffer&, unsigned);

inline std::vector<unsigned char> Saved(Streamer* streamer) {
  TBufferFile buffer(TBuffer::kWrite);
  streamer(buffer, 0);
  return {buffer.Buffer(), buffer.Buffer() + buffer.Length()};
}

inline void Load(Streamer* streamer, const unsigned char* bytes, std::size_t size, unsigned chunk) {
  TBufferFile buffer(TBuffer::kRead, static_cast<Int_t>(size), const_cast<unsigned char*>(bytes), false);
  streamer(buffer, chunk);
}

}  // namespace hepdeck
