#include "cc_consumer/formats/inflate.h"

#include <cstdlib>

// Under another name and hidden, it cannot meet a Boost that the user links.
#define boost rules_jax_boost
#define BOOST_NO_USER_CONFIG
#define BOOST_SYSTEM_DISABLE_THREADS  // WebAssembly has no mutex, and the inflater takes none.
#include <boost/config.hpp>
#undef BOOST_SYMBOL_VISIBLE
#define BOOST_SYMBOL_VISIBLE
#include <boost/beast/zlib/inflate_stream.hpp>

// Without exceptions Boost calls these, and its inflater does so only if it is misused.
namespace boost {
void throw_exception(const std::exception&) { std::abort(); }
void throw_exception(const std::exception&, const source_location&) { std::abort(); }
}  // namespace boost

namespace rules_jax {

Result<> Inflate(std::string_view compressed, char* destination, size_t size) {
  namespace zlib = boost::beast::zlib;
  zlib::z_params stream;
  stream.next_in = compressed.data();
  stream.avail_in = compressed.size();
  stream.next_out = destination;
  stream.avail_out = size;
  boost::beast::error_code status;
  zlib::inflate_stream inflater;
  inflater.write(stream, zlib::Flush::sync, status);
  // It looks up to 15 bits ahead, and so may wait for bytes after the stream's end.
  const char padding[2] = {};
  if (status != zlib::error::end_of_stream && !stream.avail_in) {
    stream.next_in = padding;
    stream.avail_in = sizeof padding;
    inflater.write(stream, zlib::Flush::sync, status = {});
  }
  const size_t used_bytes = stream.total_in - stream.data_type % 64 / 8;
  if (status == zlib::error::end_of_stream && !stream.avail_out && used_bytes <= compressed.size())
    return {};
  return Error{"the compressed data is damaged"};
}

}  // namespace rules_jax

#undef boost
