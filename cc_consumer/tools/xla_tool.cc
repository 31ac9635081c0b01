// The Python tool's way to XLA: one JSON request a line on standard input, one reply a line on
// standard output. It stays running, because loading XLA takes longer than most requests.
//
//   {"do": "write_hlo", "stablehlo": PATH, "constants": PATH, "proto": PATH}
//   {"do": "write_hlo_text", "program": PATH, "path": PATH}
//   {"do": "check", "program": PATH, "shapes": [[SIZE...]...], "custom_calls": [PATH...]}
//
// The first line out is {"xla": IDENTITY, "stablehlo": VERSION}. A reply is {} or
// {"error": MESSAGE}.
#include <malloc.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <iostream>
#include <thread>

#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/json.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/loader/artifact.h"
#include "cc_consumer/loader/xla_library.h"
#include "cc_consumer/loader/xla_source.h"
#include "cc_consumer/program.h"
#include "cc_consumer/runner/custom_calls.h"

namespace rules_jax {
namespace {

// Also registers the handlers that the program needs.
Result<FileContent> OpenProgram(const Json& request) {
  RJ_ASSIGN_OR_RETURN(const FileContent file, FileContent::Open(request["program"].string));
  std::vector<std::string> libraries;
  for (const Json& path : request["custom_calls"].items) libraries.push_back(path.string);
  RJ_RETURN_IF_ERROR(runner::RegisterCustomCalls(file.bytes(), libraries));
  return file;
}

// It frees `file` as soon as XLA has parsed it, which saves a copy of the weights.
RjSource SourceThatFrees(const XlaSource& source, FileContent& file) {
  RjSource freeing = *source.get();
  freeing.on_parsed = [](void* file) { *static_cast<FileContent*>(file) = {}; };
  freeing.context = &file;
  return freeing;
}

Result<> WriteText(const RjXlaApi& xla, const Json& request) {
  RJ_ASSIGN_OR_RETURN(FileContent file, FileContent::Open(request["program"].string));
  RJ_ASSIGN_OR_RETURN(const Artifact artifact, Inspect(file.bytes()));
  RJ_RETURN_IF_ERROR(CheckIntact(artifact));
  RJ_RETURN_IF_ERROR(CheckWriter(artifact, xla.identity));
  const XlaSource described({artifact, file.bytes(), {}}, /*platform_index=*/-1);
  const RjSource source = SourceThatFrees(described, file);
  return ToResult(xla.write_hlo_text(&source, request["path"].string.c_str()));
}

Result<> ShareConstants(const RjXlaApi& xla, const Json& request) {
  RJ_ASSIGN_OR_RETURN(const FileContent file, FileContent::Open(request["program"].string));
  RJ_ASSIGN_OR_RETURN(const Artifact artifact, Inspect(file.bytes()));
  const XlaSource source({artifact, file.bytes(), {}}, /*platform_index=*/-1);
  const char* const path = request["path"].string.c_str();
  if (request["do"].string == "list_large_constants")
    return ToResult(xla.list_large_constants(source.get(), path));
  std::vector<int64_t> numbers;
  for (const Json& number : request["numbers"].items)
    numbers.push_back(number.integer.value_or(-1));
  return ToResult(xla.constants_to_parameters(source.get(), numbers.data(), numbers.size(),
                                              request["stamp"].string.c_str(), path));
}

// Loads the program just as a user's binary would.
Result<> Check(const Json& request) {
  RJ_ASSIGN_OR_RETURN(const FileContent file, OpenProgram(request));
  RJ_ASSIGN_OR_RETURN(const Program program, Program::FromBytes(file.bytes()));
  std::vector<Shape> shapes;
  for (const Json& shape : request["shapes"].items) {
    shapes.emplace_back();
    for (const Json& size : shape.items) shapes.back().push_back(size.integer.value_or(-1));
  }
  return program.Prepare(shapes);
}

Result<> Serve(const RjXlaApi& xla, const std::string& line) {
  RJ_ASSIGN_OR_RETURN(const Json request, Json::Parse(line));
  if (request["do"].string == "check") return Check(request);
  if (request["do"].string == "list_large_constants" ||
      request["do"].string == "constants_to_parameters")
    return ShareConstants(xla, request);
  if (request["do"].string == "write_hlo_text") return WriteText(xla, request);
  if (request["do"].string != "write_hlo") return Error{"unknown request " + line};
  return ToResult(xla.write_hlo(request["stablehlo"].string.c_str(),
                                request["constants"].string.c_str(),
                                request["proto"].string.c_str()));
}

// A compilation can take minutes, and a client that was killed cannot end it.
void ExitWhenNobodyReads(int replies) {
  pollfd watched{replies, /*events=*/0, 0};
  while (poll(&watched, 1, /*timeout=*/-1) < 0) {
  }
  _exit(1);
}

}  // namespace
}  // namespace rules_jax

int main() {
  // Whatever XLA or a user's library prints must not pass for a reply.
  const int replies = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  const auto fail = [&](const std::string& text) {
    dprintf(replies, "{\"error\": %s}\n", rules_jax::JsonQuote(text).c_str());
  };
  std::thread(rules_jax::ExitWhenNobodyReads, replies).detach();
  std::signal(SIGXFSZ, SIG_IGN);  // The write then fails, and the reply names the file.
  // Returns each freed copy of the weights to the system at once.
  mallopt(M_MMAP_THRESHOLD, 256 << 10);

  const auto xla = rules_jax::XlaLibrary();
  if (!xla.ok()) {
    fail(xla.error());
    return 1;
  }
  dprintf(replies, "{\"xla\": \"%s\", \"stablehlo\": \"%s\"}\n", (*xla)->identity,
          (*xla)->stablehlo_version);
  for (std::string line; std::getline(std::cin, line);) {
    const rules_jax::Result<> result = rules_jax::Serve(**xla, line);
    result.ok() ? void(dprintf(replies, "{}\n")) : fail(result.error());
  }
}
