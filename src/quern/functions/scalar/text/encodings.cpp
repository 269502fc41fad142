// Digests, and bytes and numbers as digits.
#include <algorithm>

#include "quern/base/ascii.h"
#include "quern/base/byte_spellings.h"
#include "quern/base/hex_digits.h"
#include "quern/base/utf8.h"
#include "quern/functions/scalar/family.h"
#include "quern/functions/scalar/text/digest.h"
#include "quern/functions/scalar/text/utf8.h"
#include "quern/vector/vector_ops.h"

namespace quern::scalar {
namespace {

using Text = std::string_view;

constexpr Text kDigits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
constexpr Text kLowerHexDigits = "0123456789abcdef";
constexpr Text kBase64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr uint8_t kNoDigit = 0xFF;
constexpr RowError kNotUtf8{ErrorCode::kConversion, "Bytes that are not UTF-8"};

/// The value of each byte as a digit.
constexpr std::array<uint8_t, 256> values_of(std::initializer_list<Text> alphabets) {
  std::array<uint8_t, 256> values{};
  values.fill(kNoDigit);
  for (const Text digits : alphabets) {
    for (size_t i = 0; i < digits.size(); ++i) values[static_cast<uint8_t>(digits[i])] = static_cast<uint8_t>(i);
  }
  return values;
}

constexpr auto kHexValues = values_of({kDigits.substr(0, 16), kLowerHexDigits});
constexpr auto kBase64Values = values_of({kBase64Digits});

uint8_t hex_value(char digit) { return kHexValues[static_cast<uint8_t>(digit)]; }

/// Eight digits of kBits bits each, as text.
template <int kBits>
uint64_t eight_digits(uint32_t value) {
  if constexpr (kBits == 4) return hex_digits(value, 'A');
  return ((value & 255) * 0x8040201008040201 >> 7 & 0x0101010101010101) | 0x3030303030303030;
}

/// Each byte as digits. The padding of both sides takes the excess of the last step.
template <int kBits>
Text write_digits(StringWriter& out, Text bytes) {
  char* to = out.extend(bytes.size() * (8 / kBits));
  for (size_t done = 0; done < bytes.size(); done += kBits, to += 8) {
    const uint32_t next = __builtin_bswap32(load_unaligned<uint32_t>(bytes.data() + done));
    store_unaligned(to, eight_digits<kBits>(next >> (32 - 8 * kBits)));
  }
  return out.finish();
}

/// The digests of all rows, NULL or not, one after another.
Buffer digests_of(const Vector& texts, const DigestMethod& method, MemoryPool& pool) {
  Buffer digests = Buffer::allocate(texts.size() * method.size, pool);
  method.compute({texts.values<StringRef>(), texts.size()}, digests.as<char>());
  return digests;
}

template <const DigestMethod& kMethod>
VectorPtr hex_digests(const KernelInput& input) {
  const VectorPtr texts = flatten(input.args[0], input.pool);
  const Buffer digests = digests_of(*texts, kMethod, input.pool);
  const Buffer hex = Buffer::allocate(2 * digests.size(), input.pool);
  const auto digit = [](uint8_t value) { return static_cast<char>(value + (value < 10 ? '0' : 'a' - 10)); };
  const uint8_t* bytes = digests.data();
  char* __restrict digits = hex.as<char>();
  for (size_t i = 0, size = input.size * kMethod.size; i < size; ++i) {
    digits[2 * i] = digit(bytes[i] >> 4);
    digits[2 * i + 1] = digit(bytes[i] & 15);
  }
  const MutableVectorPtr result = Vector::flat(input.type(), input.size, input.pool);
  for (size_t row = 0; row < input.size; ++row)
    result->mutable_values<StringRef>()[row] = {digits + row * 2 * kMethod.size, 2 * kMethod.size};
  result->keep_alive(hex);
  result->set_validity(texts->validity_buffer());
  result->set_ascii(true);
  return result;
}

VectorPtr md5_numbers(const KernelInput& input) {
  const VectorPtr texts = flatten(input.args[0], input.pool);
  return Vector::flat(input.type(), input.size, digests_of(*texts, kMd5, input.pool), texts->validity_buffer());
}

template <int kShift>
VectorPtr md5_halves(const KernelInput& input) {
  const VectorPtr texts = flatten(input.args[0], input.pool);
  const Buffer digests = digests_of(*texts, kMd5, input.pool);
  const MutableVectorPtr result = Vector::flat(input.type(), input.size, input.pool);
  for (size_t row = 0; row < input.size; ++row)
    result->mutable_values<uint64_t>()[row] = static_cast<uint64_t>(digests.as<uint128_t>()[row] >> kShift);
  result->set_validity(texts->validity_buffer());
  return result;
}

template <VectorPtr (*kApply)(const KernelInput&), TypeId kResult = TypeId::kVarchar>
Overload digest_overload() {
  return {{TypeId::kVarchar}, 1, kResult, stateless_kernel<kApply>(kCannotFail)};
}

template <int kBits>
struct BytesToDigits {
  static constexpr bool kKeepsAscii = true;
  static Text call(StringWriter& out, Text bytes) { return write_digits<kBits>(out, bytes); }
};

template <int kBits>
struct NumberToDigits {
  template <typename T>
  static Text call(StringWriter& out, T number) {
    const auto bits = static_cast<std::make_unsigned_t<T>>(number);
    const int num_digits = ceil_div(static_cast<int>(std::bit_width(bits | 1)), kBits);
    char* to = out.extend(num_digits);
    int left = (num_digits - 1) / 8 * 8;
    const int num_first = num_digits - left;
    store_unaligned(to, eight_digits<kBits>(static_cast<uint32_t>(bits >> left * kBits)) >> 8 * (8 - num_first));
    for (to += num_first; (left -= 8) >= 0; to += 8)
      store_unaligned(to, eight_digits<kBits>(static_cast<uint32_t>(bits >> left * kBits)));
    return out.finish();
  }
};

/// Missing digits count as zeros in front.
template <int kBits>
struct DigitsToBytes {
  static Checked<Blob> call(StringWriter& out, Text digits) {
    constexpr size_t kPerByte = 8 / kBits;
    char* to = out.extend(ceil_div(digits.size(), kPerByte));
    unsigned all = 0;
    const auto add_byte = [&](const char* first, size_t count) {
      unsigned byte = 0;
      for (size_t i = 0; i < count; ++i) {
        all |= hex_value(first[i]);
        byte = byte << kBits | hex_value(first[i]);
      }
      *to++ = static_cast<char>(byte);
    };
    size_t done = digits.size() % kPerByte;
    if (done > 0) add_byte(digits.data(), done);
    for (; done < digits.size(); done += kPerByte) add_byte(digits.data() + done, kPerByte);
    if (all >= 1 << kBits) return RowError{ErrorCode::kInvalidInput, "Character that is no digit"};
    return Blob{out.finish()};
  }
};

struct ToBase {
  static Checked<Text> call(StringWriter& out, int64_t number, int64_t base, int64_t min_size) {
    constexpr int64_t kMostDigits = 64;
    if (number < 0) return RowError{ErrorCode::kInvalidInput, "Negative number"};
    if (base < 2 || base > std::ssize(kDigits)) return RowError{ErrorCode::kInvalidInput, "Base outside 2 to 36"};
    if (min_size < 0 || min_size > kMostDigits) return RowError{ErrorCode::kInvalidInput, "Length outside 0 to 64"};
    char digits[kMostDigits];
    char* begin = std::end(digits);
    for (; number > UINT32_MAX; number /= base) *--begin = kDigits[number % base];
    const uint64_t reciprocal =
        UINT64_MAX / base + 1;  // Exact for 32 bits, and quicker than a division for each digit.
    while (number != 0 || std::end(digits) - begin < std::max<int64_t>(min_size, 1)) {
      const auto rest = static_cast<int64_t>(uint128_t{reciprocal} * static_cast<uint64_t>(number) >> 64);
      *--begin = kDigits[std::exchange(number, rest) - rest * base];
    }
    return out.copy({begin, std::end(digits)});
  }
};

ExprPtr bind_to_base(const CallRequest& request) {
  return bind_call(request, row_kernel<ToBase>(), TypeId::kVarchar,
                   {request.coerced(0, TypeId::kBigInt), request.coerced(1, TypeId::kBigInt),
                    coerced_or(request, 2, Value::bigint(0))});
}

struct ToBase64 {
  static constexpr bool kKeepsAscii = true;
  static Text call(StringWriter& out, Text bytes) {
    char* to = out.extend(ceil_div<size_t>(bytes.size(), 3) * 4);
    static constexpr auto kPairs = [] {
      std::array<std::array<char, 2>, 64 * 64> pairs{};
      for (size_t i = 0; i < pairs.size(); ++i) pairs[i] = {kBase64Digits[i / 64], kBase64Digits[i % 64]};
      return pairs;
    }();
    const auto write_group = [&](uint32_t mask) {  // The padding of the text allows reading four bytes.
      const uint32_t group = __builtin_bswap32(load_unaligned<uint32_t>(bytes.data()) & mask);
      store_unaligned(to, kPairs[group >> 20]);
      store_unaligned(to + 2, kPairs[group >> 8 & 0xFFF]);
    };
    for (; bytes.size() >= 3; bytes.remove_prefix(3), to += 4) write_group(~0U);
    write_group(static_cast<uint32_t>(bits::low_mask(8 * bytes.size())));
    store_unaligned(to + bytes.size() + 1, std::array{'=', '='});
    return out.finish();
  }
};

struct FromBase64 {
  static constexpr FunctionDoc kDoc{"The bytes of a base64 text.", "from_base64('aGk=')", "hi"};
  static Checked<Blob> call(StringWriter& out, Text digits) {
    constexpr RowError kMalformed{ErrorCode::kConversion, "Malformed base64"};
    if (digits.size() % 4 != 0) return kMalformed;
    digits.remove_suffix(digits.ends_with("==") ? 2 : digits.ends_with('=') ? 1 : 0);
    char* to = out.extend(digits.size() * 3 / 4);
    unsigned all = 0;
    const auto add_group = [&](const char* first, size_t count) {
      uint32_t group = 0;
      for (size_t i = 0; i < count; ++i) {
        const uint32_t value = kBase64Values[static_cast<uint8_t>(first[i])];
        all |= value;
        group |= value << (26 - 6 * i);
      }
      store_unaligned(std::exchange(to, to + 3), __builtin_bswap32(group));
    };
    for (; digits.size() >= 4; digits.remove_prefix(4)) add_group(digits.data(), 4);
    add_group(digits.data(), digits.size());
    if (all == kNoDigit) return kMalformed;
    return Blob{out.finish()};
  }
};

VectorPtr as_bytes(const KernelInput& input) { return flatten(input.args[0], input.pool)->share_as(input.type()); }

struct Decode {
  static constexpr FunctionDoc kDoc{"The text of UTF-8 bytes.", R"(decode('\xC3\xA9'::BLOB))", "é"};
  static Checked<Text> call(Blob blob) { return is_valid_utf8(blob.bytes) ? Checked<Text>(blob.bytes) : kNotUtf8; }
};

struct UrlEncode {
  static constexpr FunctionDoc kDoc{"Percent-encodes all but letters, digits and `-._~`.", "url_encode('a b/é')",
                                    "a%20b%2F%C3%A9"};
  static constexpr bool kKeepsAscii = true;
  static Text call(StringWriter& out, Text text) {
    static const ByteSpellings kSpellings([](char byte) {
      const bool is_kept = is_letter_or_digit(byte) || Text("-._~").find(byte) != Text::npos;
      return is_kept ? std::string(1, byte) : fmt::format("%{:02X}", static_cast<uint8_t>(byte));
    });
    out.commit(kSpellings.write(text, out.reserve(kSpellings.room_for(text))));
    return out.finish();
  }
};

struct UrlDecode {
  static constexpr FunctionDoc kDoc{"Undoes percent-encoding. A `+` stays.", "url_decode('a%20b%2F%C3%A9')", "a b/é"};
  static Checked<Text> call(StringWriter& out, Text text) {
    if (text.find('%') == Text::npos) return text;
    char* to = out.reserve(text.size());
    for (size_t i = 0; i < text.size(); ++i) {
      const bool is_escape =
          text[i] == '%' && i + 2 < text.size() && (hex_value(text[i + 1]) | hex_value(text[i + 2])) != kNoDigit;
      *to++ = is_escape ? static_cast<char>(hex_value(text[i + 1]) << 4 | hex_value(text[i + 2])) : text[i];
      i += is_escape ? 2 : 0;
    }
    out.commit(to);
    return is_valid_utf8(out.view()) ? Checked<Text>(out.finish()) : kNotUtf8;
  }
};

/// For VARCHAR and BLOB.
void add_of_bytes(Family& family, Names names, const FunctionDoc& doc, Overload overload) {
  family.add(names, doc, overload);
  overload.parameters[0] = TypeId::kBlob;
  family.add({*names.begin()}, doc, overload);
}

}  // namespace

void register_encodings(FunctionRegistry& registry) {
  using WideIntegers = TypeList<int64_t, uint64_t, int128_t, uint128_t>;
  Family family(registry, "Digests and encodings");
  add_of_bytes(family, {"md5"},
               {"The MD5 digest of a text or BLOB, in hexadecimal.", "md5('abc')", "900150983cd24fb0d6963f7d28e17f72"},
               digest_overload<hex_digests<kMd5>>());
  add_of_bytes(family, {"md5_number"}, {"The same digest as a UHUGEINT.", "md5_number('a') % 1000", "772"},
               digest_overload<md5_numbers, TypeId::kUHugeInt>());
  add_of_bytes(family, {"md5_number_upper"},
               {"Its first eight bytes as a UBIGINT.", "md5_number_upper('a') % 1000", "580"},
               digest_overload<md5_halves<0>, TypeId::kUBigInt>());
  add_of_bytes(family, {"md5_number_lower"}, {"Its last eight.", "md5_number_lower('a') % 1000", "937"},
               digest_overload<md5_halves<64>, TypeId::kUBigInt>());
  add_of_bytes(family, {"sha1"}, {"The SHA-1 digest, in hexadecimal.", "left(sha1('abc'), 16)", "a9993e364706816a"},
               digest_overload<hex_digests<kSha1>>());
  add_of_bytes(family, {"sha256"},
               {"The SHA-256 digest, in hexadecimal.", "left(sha256('abc'), 16)", "ba7816bf8f01cfea"},
               digest_overload<hex_digests<kSha256>>());
  add_of_bytes(family, {"hex", "to_hex"},
               {"An integer, or the bytes of a text or BLOB, in hexadecimal.", "hex(255)", "FF"},
               row_overload<BytesToDigits<4>>());
  family.add<NumberToDigits<4>, WideIntegers>({"hex"});
  family.add<DigitsToBytes<4>>({"unhex", "from_hex"},
                               {"The bytes that hexadecimal digits stand for.", "unhex('6869')", "hi"});
  add_of_bytes(family, {"bin", "to_binary"},
               {"An integer, or the bytes of a text or BLOB, in binary.", "bin(5)", "101"},
               row_overload<BytesToDigits<1>>());
  family.add<NumberToDigits<1>, WideIntegers>({"bin"});
  family.add<DigitsToBytes<1>>({"unbin", "from_binary"},
                               {"The bytes that binary digits stand for.", "unbin('01101000')", "h"});
  family.add(
      {"to_base"},
      {"An integer in a base from 2 to 36, with an optional least number of digits.", "to_base(255, 16, 4)", "00FF"},
      bind_to_base);
  add_of_bytes(family, {"to_base64", "base64"}, {"The bytes of a text or BLOB in base64.", "to_base64('hi')", "aGk="},
               row_overload<ToBase64>());
  family.add<FromBase64>({"from_base64"});
  family.add({"encode"}, {"The UTF-8 bytes of a text.", "encode('é')", R"(\xC3\xA9)"}, {TypeId::kVarchar},
             TypeId::kBlob, stateless_kernel<as_bytes>(kCannotFail));
  family.add<Decode>({"decode"});
  family.add<UrlEncode>({"url_encode"});
  family.add<UrlDecode>({"url_decode"});
}

}  // namespace quern::scalar
