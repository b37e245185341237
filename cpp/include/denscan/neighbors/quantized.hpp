#pragma once

// Rows as one signed byte a coordinate, and estimates of their squared Euclidean distances. The dot products are exact
// integers, so an estimate has the same bits from either kernel, in either order, at every instruction set.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <span>

#include "denscan/support/buffer.hpp"
#include "denscan/support/simd.hpp"
#include "denscan/support/types.hpp"

namespace denscan {

// A row is close to `step` times its bytes.
struct Code {
  float step;
  float squared;  // The squared length of that approximation.
  float error;    // At least its distance from the row.
};

struct QuantizedKernels {
  static constexpr std::size_t width = 64;

  // The codes of `width` rows, by field, and what the kernel needs besides.
  struct alignas(64) Header {
    float step[width], squared[width], error[width];
    std::int32_t sum[width];
  };
  struct Rows {
    const std::int8_t* bytes;
    const Code* codes;
    std::size_t dim, stride;  // The stride is a multiple of 64, padded with zeros.
  };

  Code (*encode)(const float* values, std::size_t dim, std::int8_t* bytes);
  void (*list)(Rows rows, Index row, const Index* others, std::size_t count, float* out);
  // Word g * width + j of `words` holds coordinates 4g to 4g + 3 of column j.
  void (*block)(Rows rows, const Index* chosen, std::size_t count, const Header& header, const std::int32_t* words,
                float* out);

  template <SimdLevel>
  static QuantizedKernels build();
};

// All methods are safe to call concurrently, while no row is both set and used.
class QuantizedRows {
 public:
  // An estimate is within this share of the two `squared` of the squared distance between the approximations.
  static constexpr float rounding = 0x1p-20f;

  QuantizedRows(std::size_t size, std::size_t dim)
      : dim_(dim), stride_((dim + 63) / 64 * 64), bytes_(size * stride_), codes_(size) {}

  // Takes dim values of at most Frame::largest. The error is proportional to the largest, so centre the rows first.
  void set(Index row, const float* values) { codes_[row] = kernels_.encode(values, dim_, &bytes_[row * stride_]); }

  const Code& code(Index row) const { return codes_[row]; }

  // out[j] estimates the squared distance from `row` to others[j]. It may be slightly negative.
  void estimates(Index row, std::span<const Index> others, float* out) const {
    kernels_.list(view(), row, others.data(), others.size(), out);
  }

 private:
  friend class QuantizedPanels;

  QuantizedKernels::Rows view() const { return {bytes_.data(), codes_.data(), dim_, stride_}; }

  std::size_t dim_, stride_;
  Buffer<std::int8_t> bytes_;
  Buffer<Code> codes_;
  QuantizedKernels kernels_ = kernels<QuantizedKernels>();
};

// Rows packed as columns, `width` to a panel: several times faster than lists when many rows meet the same ones.
class QuantizedPanels {
 public:
  static constexpr std::size_t width = QuantizedKernels::width;

  QuantizedPanels(std::size_t panels, std::size_t dim)
      : depth_((dim + 3) / 4), headers_(panels), words_(panels * depth_ * width) {}

  // Takes from 1 to `width` rows. Spare columns repeat the first.
  void pack(std::size_t panel, const QuantizedRows& rows, std::span<const Index> chosen) {
    QuantizedKernels::Header& header = headers_[panel];
    std::int32_t* words = &words_[panel * depth_ * width];
    for (std::size_t j = 0, depth = depth_; j < width; ++j) {
      const Index row = chosen[j < chosen.size() ? j : 0];
      const std::int8_t* bytes = &rows.bytes_[row * rows.stride_];
      const Code& code = rows.code(row);
      header.step[j] = code.step, header.squared[j] = code.squared, header.error[j] = code.error;
      header.sum[j] = std::accumulate(bytes, bytes + 4 * depth, 0);
      for (std::size_t g = 0; g < depth; ++g) std::memcpy(&words[g * width + j], bytes + 4 * g, 4);
    }
  }

  const QuantizedKernels::Header& header(std::size_t panel) const { return headers_[panel]; }

  // out[i * width + j] estimates the squared distance from row chosen[i] to column j of the panel.
  void estimates(const QuantizedRows& rows, std::span<const Index> chosen, std::size_t panel, float* out) const {
    rows.kernels_.block(rows.view(), chosen.data(), chosen.size(), headers_[panel], &words_[panel * depth_ * width],
                        out);
  }

 private:
  std::size_t depth_;
  Buffer<QuantizedKernels::Header> headers_;
  Buffer<std::int32_t> words_;
};

}  // namespace denscan

#ifndef DENSCAN_SEPARATE_KERNELS
#include "denscan/neighbors/quantized_simd.hpp"
#endif
