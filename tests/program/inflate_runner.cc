// Inflates each request: a stream's size and its content's as 32-bit numbers, and then the stream.
// The reply is a zero byte, or a one, the content and its CRC-32.
#include <cstdint>
#include <cstdio>
#include <vector>

#include "cc_consumer/formats/inflate.h"
#include "cc_consumer/formats/zip.h"

int main() {
  for (uint32_t sizes[2]; std::fread(sizes, sizeof sizes, 1, stdin); std::fflush(stdout)) {
    std::vector<char> stream(sizes[0]), content(sizes[1]);
    for (char& byte : stream) byte = static_cast<char>(std::getchar());
    const bool ok =
        rules_jax::Inflate({stream.data(), stream.size()}, content.data(), content.size()).ok();
    std::putchar(ok);
    if (!ok) continue;
    for (const char byte : content) std::putchar(byte);
    const uint32_t crc = rules_jax::Crc32({content.data(), content.size()});
    std::fwrite(&crc, sizeof crc, 1, stdout);
  }
}
