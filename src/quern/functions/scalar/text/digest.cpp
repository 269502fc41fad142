#include "quern/functions/scalar/text/digest.h"

#include <algorithm>
#include <bit>

#include "quern/base/integers.h"

namespace quern::scalar {
namespace {

constexpr size_t kBlockSize = 64;

#ifdef __AVX2__
constexpr size_t kLanes = 8;
#else
constexpr size_t kLanes = 4;
#endif
/// A word of each text.
using Word = uint32_t __attribute__((vector_size(4 * kLanes)));

template <size_t kWords>
using State = std::array<Word, kWords>;
template <size_t kWords>
using Constants = std::array<uint32_t, kWords>;
using Block = State<16>;

/// The first 32 fractional bits of |sin(1)|, |sin(2)|, ...
constexpr Constants<64> kSines = {
    0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
    0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
    0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
    0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
    0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
    0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
    0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
    0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391};
/// The same of the cube roots and of the square roots of the first primes.
constexpr Constants<64> kCubeRoots = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};
constexpr Constants<8> kSquareRoots = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                       0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};

Word rotate_left(Word x, int count) { return x << count | x >> (32 - count); }
Word rotate_right(Word x, int count) { return rotate_left(x, 32 - count); }
Word choose(Word mask, Word if_set, Word if_clear) { return if_clear ^ (mask & (if_set ^ if_clear)); }
Word majority(Word a, Word b, Word c) { return (a & b) | (c & (a | b)); }

void md5_block(State<4>& state, const Block& block) {
  constexpr int kRotations[4][4] = {{7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
  auto [a, b, c, d] = state;
#pragma GCC unroll 64
  for (int step = 0; step < 64; ++step) {
    const int round = step / 16;
    const Word mixes[] = {choose(b, c, d), choose(d, b, c), b ^ c ^ d, c ^ (b | ~d)};
    const int words[] = {step, 5 * step + 1, 3 * step + 5, 7 * step};
    const Word sum = a + kSines[step] + block[words[round] % 16] + mixes[round];
    a = d;
    d = c;
    c = b;
    b += rotate_left(sum, kRotations[round][step % 4]);
  }
  state = {state[0] + a, state[1] + b, state[2] + c, state[3] + d};
}

void sha1_block(State<5>& state, const Block& block) {
  constexpr uint32_t kRoundConstants[] = {0x5a827999, 0x6ed9eba1, 0x8f1bbcdc, 0xca62c1d6};
  auto [a, b, c, d, e] = state;
  State<80> words;
#pragma GCC unroll 80
  for (int step = 0; step < 80; ++step) {
    words[step] = step < 16 ? block[step]
                            : rotate_left(words[step - 3] ^ words[step - 8] ^ words[step - 14] ^ words[step - 16], 1);
    const Word mixes[] = {choose(b, c, d), b ^ c ^ d, majority(b, c, d), b ^ c ^ d};
    const Word sum = rotate_left(a, 5) + mixes[step / 20] + e + kRoundConstants[step / 20] + words[step];
    e = d;
    d = c;
    c = rotate_left(b, 30);
    b = a;
    a = sum;
  }
  state = {state[0] + a, state[1] + b, state[2] + c, state[3] + d, state[4] + e};
}

void sha256_block(State<8>& state, const Block& block) {
  const auto small_sigma = [](Word x, int i, int j, int k) { return rotate_right(x, i) ^ rotate_right(x, j) ^ x >> k; };
  const auto big_sigma = [](Word x, int i, int j, int k) {
    return rotate_right(x, i) ^ rotate_right(x, j) ^ rotate_right(x, k);
  };
  auto [a, b, c, d, e, f, g, h] = state;
  State<64> words;
#pragma GCC unroll 64
  for (int step = 0; step < 64; ++step) {
    words[step] = step < 16 ? block[step]
                            : words[step - 16] + small_sigma(words[step - 15], 7, 18, 3) + words[step - 7] +
                                  small_sigma(words[step - 2], 17, 19, 10);
    const Word first = h + kCubeRoots[step] + words[step] + choose(e, f, g) + big_sigma(e, 6, 11, 25);
    const Word second = big_sigma(a, 2, 13, 22) + majority(a, b, c);
    h = g;
    g = f;
    f = e;
    e = d + first;
    d = c;
    c = b;
    b = a;
    a = first + second;
  }
  state = {state[0] + a, state[1] + b, state[2] + c, state[3] + d,
           state[4] + e, state[5] + f, state[6] + g, state[7] + h};
}

/// All three pad alike: a set bit, zeros, and the length in bits at the end of a block.
size_t count_blocks(size_t size) { return ceil_div(size + 1 + sizeof(uint64_t), kBlockSize); }

template <std::endian kOrder>
void load_block(std::string_view text, size_t index, size_t lane, Block& block) {
  constexpr bool kIsBig = kOrder == std::endian::big;
  const size_t offset = index * kBlockSize;
  char bytes[kBlockSize] = {};
  if (offset < text.size()) text.copy(bytes, kBlockSize, offset);
  if (text.size() - offset < kBlockSize) bytes[text.size() - offset] = '\x80';
  const uint64_t num_bits = uint64_t{text.size()} * 8;
  if (index + 1 == count_blocks(text.size()))
    store_unaligned(std::end(bytes) - sizeof num_bits, kIsBig ? __builtin_bswap64(num_bits) : num_bits);
  for (size_t i = 0; i < block.size(); ++i) {
    const auto word = load_unaligned<uint32_t>(bytes + 4 * i);
    store_unaligned(reinterpret_cast<char*>(&block[i]) + 4 * lane, kIsBig ? __builtin_bswap32(word) : word);
  }
}

template <std::endian kOrder, size_t kWords>
void digest(std::span<const StringRef> texts, const Constants<kWords>& initial,
            void (*add_block)(State<kWords>&, const Block&), char* out) {
  Block block{};
  for (size_t first = 0; first < texts.size(); first += kLanes, out += kLanes * 4 * kWords) {
    const auto lanes = texts.subspan(first, std::min(kLanes, texts.size() - first));
    State<kWords> state;
    for (size_t i = 0; i < kWords; ++i) state[i] = Word{} + initial[i];
    for (size_t index = 0, num_done = 0; num_done < lanes.size(); ++index) {
      for (size_t lane = 0; lane < lanes.size(); ++lane) {
        if (index < count_blocks(lanes[lane].size())) load_block<kOrder>(lanes[lane].view(), index, lane, block);
      }
      add_block(state, block);
      for (size_t lane = 0; lane < lanes.size(); ++lane) {
        if (index + 1 != count_blocks(lanes[lane].size())) continue;
        ++num_done;
        for (size_t i = 0; i < kWords; ++i) {
          const uint32_t word = state[i][lane];
          store_unaligned(out + 4 * (lane * kWords + i), kOrder == std::endian::big ? __builtin_bswap32(word) : word);
        }
      }
    }
  }
}

}  // namespace

void md5_digests(std::span<const StringRef> texts, char* out) {
  digest<std::endian::little, 4>(texts, {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476}, md5_block, out);
}

void sha1_digests(std::span<const StringRef> texts, char* out) {
  digest<std::endian::big, 5>(texts, {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0}, sha1_block, out);
}

void sha256_digests(std::span<const StringRef> texts, char* out) {
  digest<std::endian::big, 8>(texts, kSquareRoots, sha256_block, out);
}

}  // namespace quern::scalar
