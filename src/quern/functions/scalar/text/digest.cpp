#include "quern/functions/scalar/text/digest.h"

#include <algorithm>
#include <bit>

#include "quern/base/integers.h"

namespace quern::scalar {
namespace {

constexpr size_t kBlockSize = 64;

template <size_t kWords>
using State = std::array<uint32_t, kWords>;

/// The first 32 fractional bits of |sin(1)|, |sin(2)|, ...
constexpr State<64> kSines = {
    0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
    0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
    0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
    0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
    0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
    0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
    0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
    0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391};
/// The same of the cube roots and of the square roots of the first primes.
constexpr State<64> kCubeRoots = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};
constexpr State<8> kSquareRoots = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                   0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};

uint32_t big_endian_word(const char* block, int index) {
  return __builtin_bswap32(load_unaligned<uint32_t>(block + 4 * index));
}

uint32_t choose(uint32_t mask, uint32_t if_set, uint32_t if_clear) { return if_clear ^ (mask & (if_set ^ if_clear)); }
uint32_t majority(uint32_t a, uint32_t b, uint32_t c) { return (a & b) | (c & (a | b)); }

void md5_block(State<4>& state, const char* block) {
  constexpr int kRotations[4][4] = {{7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
  auto [a, b, c, d] = state;
#pragma GCC unroll 64
  for (int step = 0; step < 64; ++step) {
    const int round = step / 16;
    const uint32_t mixes[] = {choose(b, c, d), choose(d, b, c), b ^ c ^ d, c ^ (b | ~d)};
    const int words[] = {step, 5 * step + 1, 3 * step + 5, 7 * step};
    const uint32_t sum = a + kSines[step] + load_unaligned<uint32_t>(block + 4 * (words[round] % 16)) + mixes[round];
    a = d;
    d = c;
    c = b;
    b += std::rotl(sum, kRotations[round][step % 4]);
  }
  state = {state[0] + a, state[1] + b, state[2] + c, state[3] + d};
}

void sha1_block(State<5>& state, const char* block) {
  constexpr uint32_t kRoundConstants[] = {0x5a827999, 0x6ed9eba1, 0x8f1bbcdc, 0xca62c1d6};
  auto [a, b, c, d, e] = state;
  State<80> words;
#pragma GCC unroll 80
  for (int step = 0; step < 80; ++step) {
    words[step] = step < 16 ? big_endian_word(block, step)
                            : std::rotl(words[step - 3] ^ words[step - 8] ^ words[step - 14] ^ words[step - 16], 1);
    const uint32_t mixes[] = {choose(b, c, d), b ^ c ^ d, majority(b, c, d), b ^ c ^ d};
    const uint32_t sum = std::rotl(a, 5) + mixes[step / 20] + e + kRoundConstants[step / 20] + words[step];
    e = d;
    d = c;
    c = std::rotl(b, 30);
    b = a;
    a = sum;
  }
  state = {state[0] + a, state[1] + b, state[2] + c, state[3] + d, state[4] + e};
}

void sha256_block(State<8>& state, const char* block) {
  const auto small_sigma = [](uint32_t x, int i, int j, int k) { return std::rotr(x, i) ^ std::rotr(x, j) ^ x >> k; };
  const auto big_sigma = [](uint32_t x, int i, int j, int k) {
    return std::rotr(x, i) ^ std::rotr(x, j) ^ std::rotr(x, k);
  };
  auto [a, b, c, d, e, f, g, h] = state;
  State<64> words;
#pragma GCC unroll 64
  for (int step = 0; step < 64; ++step) {
    words[step] = step < 16 ? big_endian_word(block, step)
                            : words[step - 16] + small_sigma(words[step - 15], 7, 18, 3) + words[step - 7] +
                                  small_sigma(words[step - 2], 17, 19, 10);
    const uint32_t first = h + kCubeRoots[step] + words[step] + choose(e, f, g) + big_sigma(e, 6, 11, 25);
    const uint32_t second = big_sigma(a, 2, 13, 22) + majority(a, b, c);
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
template <size_t kWords>
std::array<char, 4 * kWords> digest(std::string_view bytes, State<kWords> state,
                                    void (*add_block)(State<kWords>&, const char*), std::endian order) {
  const bool is_big = order == std::endian::big;
  const uint64_t num_bits = uint64_t{bytes.size()} * 8;
  for (; bytes.size() >= kBlockSize; bytes.remove_prefix(kBlockSize)) add_block(state, bytes.data());

  char tail[2 * kBlockSize] = {};
  *std::copy(bytes.begin(), bytes.end(), tail) = '\x80';
  const size_t tail_size = round_up(bytes.size() + 1 + sizeof num_bits, kBlockSize);
  store_unaligned(tail + tail_size - sizeof num_bits, is_big ? __builtin_bswap64(num_bits) : num_bits);
  for (size_t offset = 0; offset < tail_size; offset += kBlockSize) add_block(state, tail + offset);

  for (uint32_t& word : state) word = is_big ? __builtin_bswap32(word) : word;
  return std::bit_cast<std::array<char, 4 * kWords>>(state);
}

}  // namespace

std::array<char, 16> md5_digest(std::string_view bytes) {
  return digest<4>(bytes, {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476}, md5_block, std::endian::little);
}

std::array<char, 20> sha1_digest(std::string_view bytes) {
  return digest<5>(bytes, {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0}, sha1_block, std::endian::big);
}

std::array<char, 32> sha256_digest(std::string_view bytes) {
  return digest<8>(bytes, kSquareRoots, sha256_block, std::endian::big);
}

}  // namespace quern::scalar
