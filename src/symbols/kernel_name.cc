// Libraries write one kernel template for many operations, and pass each as a functor or a lambda.
// So the rules look for the innermost of those, and drop the words that any kernel could have.
#include "symbols/kernel_name.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace mycudart::symbols {
namespace {

constexpr size_t kReadableLength = 48;
constexpr size_t kShortName = 60;
constexpr std::string_view kAnonymous = "(anonymous namespace)::";

// The rules take time by the square of a name's length.
constexpr size_t kMostToRead = 4096;

bool IsAnyOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) != 0;
}

// Of the identifier or number at the start of `text`.
size_t WordLength(std::string_view text) {
  const auto is_in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return std::ranges::find_if_not(text, is_in_word) - text.begin();
}

// "at::native::(anonymous namespace)::f<c10::Half>" becomes "f<Half>".
std::string WithoutNamespaces(std::string_view name) {
  std::string text;
  while (!name.empty()) {
    const size_t word = WordLength(name);
    if (name.starts_with(kAnonymous)) {
      name.remove_prefix(kAnonymous.size());
    } else if (word != 0 && name.substr(word).starts_with("::")) {
      name.remove_prefix(word + 2);
    } else {
      text += name.substr(0, std::max<size_t>(word, 1));
      name.remove_prefix(std::max<size_t>(word, 1));
    }
  }
  return text;
}

std::string WithoutArgumentsBelow(std::string_view name, int kept_depth) {
  std::string text;
  int depth = 0;
  for (const char c : name) {
    if (c == '>') --depth;
    if (depth <= kept_depth) text += c;
    if (c == '<' && depth++ == kept_depth) text += "...";
  }
  return text;
}

std::string CutOff(const std::string& text) {
  return text.size() > 2 * kShortName ? text.substr(0, 2 * kShortName) + "..." : text;
}

// An identifier or a number in a name.
struct NameWord {
  bool IsNumber() const { return text[0] >= '0' && text[0] <= '9'; }

  std::string_view text;
  bool is_in_std = false;
  bool has_lambda = false;  // It is a function in which one was defined.
};

// Without namespaces, and without the parameters of the functions that lambdas come from.
std::vector<NameWord> WordsOf(std::string_view name) {
  std::vector<NameWord> words;
  std::string_view scope;
  while (!name.empty()) {
    const std::string_view word = name.substr(0, WordLength(name));
    if (word.empty()) {
      const bool is_lambdas = !words.empty() && words.back().text == "lambda";
      name.remove_prefix(name.starts_with('(') && !is_lambdas ? GroupLength(name) : 1);
      continue;
    }
    name.remove_prefix(word.size());
    if (name.starts_with("::")) {
      if (scope.empty()) scope = word;
      continue;
    }
    // As in "f<T>(int)::{lambda" and "f<T>::operator()(int)::{lambda".
    const std::string_view after = name.substr(name.starts_with('<') ? GroupLength(name) : 0);
    words.push_back({word, scope.ends_with("std") || scope == "cuda" || scope == "thrust",
                     (after.starts_with('(') || after.starts_with("::operator(")) &&
                         !IsAnyOf(word, {"lambda", "operator"})});
    scope = {};
  }
  return words;
}

// "GeluCUDAKernel_impl" has the parts gelu, cuda, kernel and impl.
std::vector<std::string> PartsOf(std::string_view word) {
  const auto is_upper = [&](size_t i) { return word[i] >= 'A' && word[i] <= 'Z'; };
  const auto is_lower = [&](size_t i) {
    return i < word.size() && word[i] >= 'a' && word[i] <= 'z';
  };
  std::vector<std::string> parts(1);
  for (size_t i = 0; i < word.size(); ++i) {
    const bool begins = i != 0 && is_upper(i) && (!is_upper(i - 1) || is_lower(i + 1));
    if ((begins || word[i] == '_') && !parts.back().empty()) parts.emplace_back();
    if (word[i] != '_')
      parts.back() += is_upper(i) ? static_cast<char>(word[i] - 'A' + 'a') : word[i];
  }
  return parts;
}

// What is left of a word without the parts that say how the work is done, and not what it is.
std::string StemOf(std::string_view word) {
  std::string stem;
  for (const std::string& part : PartsOf(word)) {
    if (part.size() > 1 &&
        !IsAnyOf(part, {"apply",  "binary",   "cuda",     "device",     "elementwise", "fn",
                        "func",   "function", "functor",  "gpu",        "grid",        "helper",
                        "impl",   "internal", "kernel",   "kernel2",    "launch",      "nocast",
                        "on",     "op",       "ops",      "other",      "self",        "static",
                        "stride", "unary",    "unrolled", "vectorized", "wrapper"})) {
      stem += Concat(stem.empty() ? "" : "_", part);
    }
  }
  return stem;
}

bool IsOperation(const NameWord& word) {
  if (word.has_lambda) return true;
  if (word.is_in_std)
    return IsAnyOf(word.text,
                   {"plus", "minus", "multiplies", "divides", "negate", "maximum", "minimum"});
  return std::ranges::any_of(PartsOf(word.text), [](const std::string& part) {
    return IsAnyOf(part, {"functor", "op", "ops", "epilogue"});
  });
}

// Empty unless the word names a floating-point type.
std::string_view FloatName(std::string_view word) {
  std::string joined;
  for (const std::string& part : PartsOf(word)) joined += part == "nv" || part == "t" ? "" : part;
  constexpr std::pair<std::string_view, std::string_view> kTypes[] = {
      {"float", "float"},   {"double", "double"},   {"half", "half"},
      {"bfloat16", "bf16"}, {"complex", "complex"}, {"float8e4m3fn", "e4m3"},
      {"fp8e4m3", "e4m3"},  {"float8e5m2", "e5m2"}, {"fp8e5m2", "e5m2"}};
  const auto* type = std::ranges::find(kTypes, joined, [](const auto& t) { return t.first; });
  return type != std::end(kTypes) ? type->second : "";
}

// A narrow floating-point type comes first, since a wider one beside it is for sums. An integer
// type counts only as the operation's own argument, since most are for indices.
std::string_view ElementType(std::span<const NameWord> words, size_t operation) {
  std::string_view wide;
  for (const NameWord& word : words) {
    const std::string_view name = FloatName(word.text);
    if (!IsAnyOf(name, {"", "float", "double"})) return name;
    if (wide.empty()) wide = name;
  }
  if (!wide.empty() || operation == 0) return wide;
  for (const NameWord& word : words.subspan(operation + 1)) {
    if (IsAnyOf(word.text, {"long", "int", "short", "char", "bool"})) return word.text;
    if (!word.IsNumber() &&
        !IsAnyOf(word.text, {"lambda", "operator", "const", "unsigned", "signed"}))
      break;
  }
  return {};
}

std::string FromRules(std::string_view name) {
  const std::vector<NameWord> words = WordsOf(name);
  if (words.size() < 2) return {};
  std::string kernel = StemOf(words[0].text);
  std::string operation;
  size_t operation_at = 0;
  for (size_t i = 1; i < words.size(); ++i) {
    if (std::string stem = StemOf(words[i].text); !stem.empty() && IsOperation(words[i])) {
      operation = std::move(stem);
      operation_at = i;
    }
  }
  if (operation.find(kernel) != std::string::npos) kernel = std::exchange(operation, "");
  // A template that only wraps a type, as CUTLASS's does, goes by that type.
  if (kernel.empty())
    return words[1].text.size() > kReadableLength / 4 ? std::string(words[1].text) : "";
  const std::string_view type = ElementType(words, operation_at);
  if (operation.empty() && type.empty()) return kernel;
  return Concat(kernel, "<", operation, operation.empty() || type.empty() ? "" : ", ", type, ">");
}

// "vectorized_elementwise_kernel" becomes "vectorized".
std::string_view AsTag(std::string_view word) {
  for (const std::string_view ending : {"_kernel", "Kernel", "Functor", "_elementwise"}) {
    if (word.size() > ending.size() && word.ends_with(ending)) word.remove_suffix(ending.size());
  }
  return word;
}

// The first words of `mine` that each rule out some of the others.
std::string TellApart(const std::vector<NameWord>& mine,
                      std::vector<std::vector<NameWord>> others) {
  constexpr int kMostWords = 2;
  std::string text;
  int count = 0;
  for (const NameWord& word : mine) {
    const auto lacks_it = [&](const auto& other) {
      return std::ranges::count(other, word.text, &NameWord::text) == 0;
    };
    if (count < kMostWords && std::erase_if(others, lacks_it) != 0)
      text += Concat(count++ == 0 ? "" : ", ", AsTag(word.text));
  }
  return text.empty() ? "" : Concat(" [", text, "]");
}

}  // namespace

std::string Shorten(std::string_view name) {
  std::string text(name);
  for (int depth = 2; depth >= 0 && text.size() > kShortName; --depth)
    text = WithoutArgumentsBelow(name, depth);
  return CutOff(text);
}

std::string SourceName(std::string_view name) { return Shorten(WithoutNamespaces(name)); }

std::string ReadableName(std::string_view name) {
  if (name.starts_with(kAnonymous)) name.remove_prefix(kAnonymous.size());
  if (name.size() <= kReadableLength) return std::string(name);
  name = name.substr(0, kMostToRead);
  const std::string plain = WithoutNamespaces(name);
  const std::string ruled = plain.size() > kReadableLength ? FromRules(name) : "";
  return Shorten(ruled.empty() ? plain : ruled);
}

Signature Shortened(Signature signature) {
  signature.name = ReadableName(signature.name);
  for (Signature::Parameter& parameter : signature.parameters)
    parameter.type_name = SourceName(parameter.type_name);
  return signature;
}

NamesByMangled DistinctNames(std::span<const std::string> mangled) {
  constexpr size_t kMostToCompare = 64;
  struct Kernel {
    const std::string& mangled;
    std::string name;
  };
  std::map<std::string, std::vector<Kernel>> alike;
  for (const std::string& some : mangled) {
    const std::string name = DemangledName(some).substr(0, kMostToRead);
    alike[ReadableName(name)].push_back({some, name});
  }

  NamesByMangled names;
  std::map<std::string, int> uses;
  for (const auto& [readable, group] : alike) {
    const bool compares = group.size() > 1 && group.size() <= kMostToCompare;
    std::vector<std::vector<NameWord>> words;
    for (size_t i = 0; compares && i < group.size(); ++i) words.push_back(WordsOf(group[i].name));
    for (size_t i = 0; i < group.size(); ++i) {
      const std::string name = compares ? readable + TellApart(words[i], words) : readable;
      const int use = ++uses[name];
      names[group[i].mangled] = use > 1 ? Concat(name, " #", use) : name;
    }
  }
  return names;
}

}  // namespace mycudart::symbols
