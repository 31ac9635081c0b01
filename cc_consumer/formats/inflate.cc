#include "cc_consumer/formats/inflate.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace rules_jax {
namespace deflate {
namespace {

constexpr unsigned kMaxCodeBits = 15;
constexpr unsigned kEndOfBlock = 256;
constexpr unsigned kLiteralSymbols = 286, kDistanceSymbols = 30;
// The fixed codes have two more symbols each, which no stream may use.
constexpr unsigned kFixedLiteralSymbols = 288, kFixedDistanceSymbols = 32;
constexpr unsigned kNoSymbol = 0xfff;

// Reads zeros past the end, so that the caller needs to check only once for each block.
class BitReader {
 public:
  explicit BitReader(std::string_view bytes) : bytes_(bytes) {}

  // Makes at least 56 bits available, which is enough for a length and its distance.
  void Refill() {
    if (bytes_.size() >= 8 && next_ <= bytes_.size() - 8) {
      uint64_t word;
      std::memcpy(&word, bytes_.data() + next_, 8);  // Every target is little-endian.
      bits_ |= word << count_;
      next_ += (63 - count_) / 8;
      count_ |= 56;
      return;
    }
    for (; count_ < 56; count_ += 8, ++next_) {
      if (next_ < bytes_.size()) bits_ |= uint64_t{static_cast<uint8_t>(bytes_[next_])} << count_;
    }
  }

  unsigned Peek(unsigned count) const { return static_cast<unsigned>(bits_) & ((1u << count) - 1); }
  unsigned Take(unsigned count) {
    const unsigned value = Peek(count);
    bits_ >>= count;
    count_ -= count;
    return value;
  }

  // Starts at the next whole byte. Returns fewer where the stream ends first.
  std::string_view TakeBytes(size_t size) {
    const size_t start = std::min(position(), bytes_.size());
    next_ = position() + size;
    bits_ = count_ = 0;
    return bytes_.substr(start, size);
  }

  bool IsPastTheEnd() const { return position() > bytes_.size(); }

 private:
  size_t position() const { return next_ - count_ / 8; }

  std::string_view bytes_;
  size_t next_ = 0;
  uint64_t bits_ = 0;
  unsigned count_ = 0;
};

// A canonical Huffman code.
class Code {
 public:
  // Fails unless the code is complete. With `may_be_trivial`, it may also have one symbol or none.
  bool Build(const uint8_t* lengths, unsigned count, bool may_be_trivial) {
    unsigned with_length[kMaxCodeBits + 1] = {}, next_code[kMaxCodeBits + 1];
    for (unsigned symbol = 0; symbol < count; ++symbol) ++with_length[lengths[symbol]];
    unsigned code = 0, used = 0;
    for (unsigned length = 1; length <= kMaxCodeBits; ++length) {
      next_code[length] = code *= 2;
      end_code_[length] = code += with_length[length];
      end_index_[length] = used += with_length[length];
    }
    const bool is_trivial = used <= 1 && used == with_length[1];
    if (code != 1u << kMaxCodeBits && !(may_be_trivial && is_trivial)) return false;

    std::fill(std::begin(table_), std::end(table_), uint16_t{0});
    for (unsigned symbol = 0; symbol < count; ++symbol) {
      const unsigned length = lengths[symbol];
      if (!length) continue;
      code = next_code[length]++;
      symbols_[IndexOf(code, length)] = static_cast<uint16_t>(symbol);
      if (length > kTableBits) continue;
      for (unsigned i = Reversed(code, length); i < 1u << kTableBits; i += 1u << length) {
        table_[i] = static_cast<uint16_t>(symbol << 4 | length);
      }
    }
    return true;
  }

  // The next symbol, or kNoSymbol.
  unsigned Decode(BitReader& reader) const {
    unsigned entry = table_[reader.Peek(kTableBits)];
    if (!entry) entry = FindLongCode(reader.Peek(kMaxCodeBits));
    reader.Take(entry & 15);
    return entry >> 4;
  }

 private:
  static constexpr unsigned kTableBits = 10;

  // A code starts with its highest bit, and everything else in a stream with its lowest.
  static unsigned Reversed(unsigned bits, unsigned count) {
    unsigned reversed = 0;
    for (; count--; bits >>= 1) reversed = reversed << 1 | (bits & 1);
    return reversed;
  }

  unsigned IndexOf(unsigned code, unsigned length) const {
    return end_index_[length] - (end_code_[length] - code);
  }

  unsigned FindLongCode(unsigned bits) const {
    const unsigned longest = Reversed(bits, kMaxCodeBits);
    for (unsigned length = kTableBits + 1; length <= kMaxCodeBits; ++length) {
      const unsigned code = longest >> (kMaxCodeBits - length);
      if (code < end_code_[length]) return unsigned{symbols_[IndexOf(code, length)]} << 4 | length;
    }
    return kNoSymbol << 4;
  }

  // By the next bits of the stream: 16 * symbol + length, or 0 if the code is longer.
  uint16_t table_[1 << kTableBits];
  // In the order of their codes.
  uint16_t symbols_[kFixedLiteralSymbols];
  // For each length, one past its last code, and past that code's place in `symbols_`.
  unsigned end_code_[kMaxCodeBits + 1], end_index_[kMaxCodeBits + 1];
};

struct Codes {
  Code literals;  // And lengths.
  Code distances;
};

const Codes& FixedCodes() {
  static const Codes codes = [] {
    Codes fixed{};
    uint8_t lengths[kFixedLiteralSymbols];
    for (unsigned i = 0; i < kFixedLiteralSymbols; ++i) {
      lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : 8;
    }
    fixed.literals.Build(lengths, kFixedLiteralSymbols, /*may_be_trivial=*/false);
    std::fill_n(lengths, kFixedDistanceSymbols, uint8_t{5});
    fixed.distances.Build(lengths, kFixedDistanceSymbols, /*may_be_trivial=*/false);
    return fixed;
  }();
  return codes;
}

// The header of a dynamic block. It gives the length of each code, in a code of its own.
bool ReadCodes(BitReader& reader, Codes& codes) {
  constexpr uint8_t kOrder[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
  reader.Refill();
  const unsigned literals = 257 + reader.Take(5);
  const unsigned distances = 1 + reader.Take(5);
  const unsigned given = 4 + reader.Take(4);
  if (literals > kLiteralSymbols || distances > kDistanceSymbols) return false;

  uint8_t lengths[kLiteralSymbols + kDistanceSymbols] = {};
  for (unsigned i = 0; i < given; ++i) {
    reader.Refill();
    lengths[kOrder[i]] = static_cast<uint8_t>(reader.Take(3));
  }
  Code length_code;
  if (!length_code.Build(lengths, sizeof kOrder, /*may_be_trivial=*/false)) return false;

  for (unsigned i = 0, total = literals + distances; i < total;) {
    reader.Refill();
    const unsigned symbol = length_code.Decode(reader);
    if (symbol < 16) {
      lengths[i++] = static_cast<uint8_t>(symbol);
      continue;
    }
    // 16 repeats the previous length, and 17 and 18 are runs of zeros.
    const unsigned run = symbol == 18 ? 11 + reader.Take(7) : 3 + reader.Take(symbol == 17 ? 3 : 2);
    if (run > total - i || (symbol == 16 && !i)) return false;
    std::memset(lengths + i, symbol == 16 ? lengths[i - 1] : 0, run);
    i += run;
  }
  return lengths[kEndOfBlock] && codes.literals.Build(lengths, literals, /*may_be_trivial=*/true) &&
         codes.distances.Build(lengths + literals, distances, /*may_be_trivial=*/true);
}

// The number that a symbol and its extra bits stand for, counted from zero. After the first
// 2 * kGroup symbols, every kGroup symbols have one more extra bit.
template <unsigned kGroup>
unsigned ReadNumber(unsigned symbol, BitReader& reader) {
  if (symbol < 2 * kGroup) return symbol;
  const unsigned extra_bits = symbol / kGroup - 1;
  return ((kGroup + symbol % kGroup) << extra_bits) + reader.Take(extra_bits);
}

struct Output {
  char* data;
  size_t size;
  size_t done;
};

bool CopyStoredBlock(BitReader& reader, Output& output) {
  reader.TakeBytes(0);
  reader.Refill();
  const size_t size = reader.Take(16);
  if ((size ^ reader.Take(16)) != 0xffff || size > output.size - output.done) return false;
  const std::string_view bytes = reader.TakeBytes(size);
  std::copy(bytes.begin(), bytes.end(), output.data + output.done);
  output.done += bytes.size();
  return true;
}

bool DecodeBlock(const Codes& codes, BitReader& shared_reader, Output& output) {
  // Copies stay in registers. The originals would not, since a store of a char may alias them.
  BitReader reader = shared_reader;
  auto [data, size, done] = output;
  for (;;) {
    reader.Refill();
    const unsigned symbol = codes.literals.Decode(reader);
    if (symbol < kEndOfBlock) {
      if (done == size) return false;
      data[done++] = static_cast<char>(symbol);
      continue;
    }
    if (symbol == kEndOfBlock) break;
    if (symbol >= kLiteralSymbols) return false;
    const size_t length = symbol == 285 ? 258 : 3 + ReadNumber<4>(symbol - 257, reader);
    const unsigned distance_symbol = codes.distances.Decode(reader);
    if (distance_symbol >= kDistanceSymbols) return false;
    const size_t distance = 1 + ReadNumber<2>(distance_symbol, reader);
    if (distance > done || length > size - done) return false;
    // Byte by byte, since a match may overlap what it writes.
    for (const size_t end = done + length; done < end; ++done) data[done] = data[done - distance];
  }
  shared_reader = reader;
  output.done = done;
  return true;
}

bool DecodeStream(BitReader reader, Output output) {
  Codes codes;
  for (bool is_last = false; !is_last;) {
    reader.Refill();
    is_last = reader.Take(1);
    const unsigned type = reader.Take(2);
    const bool is_valid =
        type == 0   ? CopyStoredBlock(reader, output)
        : type == 1 ? DecodeBlock(FixedCodes(), reader, output)
                    : type == 2 && ReadCodes(reader, codes) && DecodeBlock(codes, reader, output);
    if (!is_valid || reader.IsPastTheEnd()) return false;
  }
  return output.done == output.size;
}

}  // namespace
}  // namespace deflate

Result<> Inflate(std::string_view compressed, char* destination, size_t size) {
  if (deflate::DecodeStream(deflate::BitReader(compressed), {destination, size, 0})) return {};
  return Error{"the compressed data is damaged"};
}

}  // namespace rules_jax
