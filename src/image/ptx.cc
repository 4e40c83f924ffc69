// Finds the declarations in PTX. Judging the rest of it is the JIT compiler's job.
#include "image/contents.h"
#include "image/ptx_tokens.h"

namespace mycudart::image {
namespace {

// Reads what follows the state space in ".global .attribute(.managed) .align 4 .u32 name[2][3]".
Variable ReadVariable(Tokens& tokens) {
  Variable variable;
  uint64_t element_size = 1;
  uint64_t count = 1;
  for (auto token = tokens.Next(); !token.empty() && token != ";" && token != "=";
       token = tokens.Next()) {
    if (token == ".managed") {
      variable.managed = true;
    } else if (token == ".align") {
      tokens.Next();
    } else if (token == "[") {
      count *= NumberIn(tokens.Next());
    } else if (token.starts_with(".v")) {
      count *= NumberIn(token);
    } else if (token.starts_with('.')) {
      element_size = NumberIn(token) / 8;
    } else if (variable.name.empty() && token != "(" && token != ")") {
      variable.name = token;
    }
  }
  variable.size = element_size * count;
  return variable;
}

// PTX 9.n is that of CUDA 13.n. Before that, the two counted differently.
int ToolkitOfIsa(std::string_view version) {
  const bool known = version.size() == 3 && version.starts_with("9.");
  return known ? 13000 + 10 * static_cast<int>(NumberIn(version.substr(2))) : 0;
}

}  // namespace

Contents ReadPtx(Bytes ptx) {
  const size_t end = AsText(ptx).find('\0');
  if (end == std::string_view::npos) throw Malformed("the PTX is cut off (it has no final NUL)");

  Contents contents;
  Tokens tokens(AsText(ptx.first(end)));
  std::string_view previous;
  for (auto token = tokens.Next(); !token.empty(); previous = token, token = tokens.Next()) {
    if (token == ".target") {
      contents.architecture = static_cast<int>(NumberIn(tokens.Next()));
    } else if (token == ".version") {
      contents.toolkit = ToolkitOfIsa(tokens.Next());
    } else if (previous == ".extern" || previous == ".ptr") {
      continue;  // Defined elsewhere, or the state space of a pointer parameter.
    } else if (token == ".entry") {
      contents.kernels.push_back(tokens.Next());
    } else if (token == ".global" || token == ".const") {
      contents.variables.push_back(ReadVariable(tokens));
    }
  }
  return contents;
}

}  // namespace mycudart::image
