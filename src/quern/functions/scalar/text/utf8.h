// functions/scalar/text/utf8.h: steps through UTF-8 by code point and by grapheme cluster.
//
// Everything but is_valid_utf8 requires valid text, which a VARCHAR always is.
#pragma once

#include <cstddef>
#include <string_view>

#include "quern/base/utf8.h"

namespace quern::scalar {

bool is_ascii_text(std::string_view text);
bool is_valid_utf8(std::string_view bytes);
size_t count_characters(std::string_view text);
/// The same with few branches, for text that is followed by a Buffer's padding, as the strings of a vector are.
size_t count_padded_characters(std::string_view text);
/// The bytes of the first `count` code points, or of the whole text if it has fewer.
size_t skip_characters(std::string_view text, size_t count);

/// The bytes of the first grapheme cluster: what a reader takes for one character. Requires text.
size_t grapheme_size(std::string_view text);

// These require padding too.
bool has_carriage_return(std::string_view text);
/// True only if each character is a cluster of its own, as the letters of most scripts are.
bool has_only_single_clusters(std::string_view text);
size_t count_graphemes(std::string_view text);
size_t skip_graphemes(std::string_view text, size_t count);

}  // namespace quern::scalar
