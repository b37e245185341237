#pragma once

// Estimates from embedded rows of one byte a coordinate: some ten times faster than true distances.

#include <cstdint>
#include <memory>
#include <span>

#include "denscan/approximate/geometry.hpp"
#include "denscan/approximate/groups.hpp"
#include "denscan/neighbors/quantized.hpp"

namespace denscan::approximate {

// The kernels of QuantizedPanels for panels as narrow as panel_lanes, and for rows that are not yet in the cache.
struct ByteKernels {
  // A strip holds panel_lanes columns: one word each for the step, the square and the bias, then their bytes.
  static constexpr std::size_t header_words = 3;

  void (*pack)(QuantizedKernels::Rows rows, const Index* columns, std::size_t count, std::int32_t* strips);
  void (*estimate)(QuantizedKernels::Rows rows, const Index* chosen, std::size_t count, const std::int32_t* strips,
                   std::size_t columns, float* out);
  float (*between)(const QuantizedKernels::Rows& rows, Index a, Index b);

  template <SimdLevel>
  static ByteKernels build();
};

class ByteGauge final : public Gauge {
 public:
  ByteGauge(const Geometry& geometry, const Executor& executor)
      : bytes_(geometry.size() * round_up(geometry.features(), 64)),
        codes_(geometry.size()),
        rows_{bytes_.data(), codes_.data(), geometry.features(), round_up(geometry.features(), 64)} {
    const std::size_t dim = geometry.features();
    executor.for_chunks(geometry.size(), 8 + 65536 / dim, [&](std::size_t begin, std::size_t end) {
      constexpr std::size_t batch = 8;
      Buffer<float> values(batch * dim);
      for (Index rows[batch]; begin < end; begin += batch) {
        const std::size_t count = std::min(batch, end - begin);
        std::iota(rows, rows + count, static_cast<Index>(begin));
        geometry.embed({rows, count}, values.data());
        for (std::size_t i = 0; i < count; ++i) {
          codes_[rows[i]] = kernels_.encode(&values[i * dim], dim, &bytes_[rows[i] * rows_.stride]);
        }
      }
    });
  }

  // Point order[i] becomes point i.
  void renumber(std::span<const Index> order, const Executor& executor) {
    Buffer<std::int8_t> bytes(bytes_.size());
    Buffer<Code> codes(codes_.size());
    const auto move = [&](Index point) {
      std::copy_n(&bytes_[order[point] * rows_.stride], rows_.stride, &bytes[point * rows_.stride]);
      codes[point] = codes_[order[point]];
    };
    executor.for_each(order.size(), move, 1 + 262144 / rows_.stride);
    bytes_ = std::move(bytes), codes_ = std::move(codes);
    rows_.bytes = bytes_.data(), rows_.codes = codes_.data();
  }

  float between(Index a, Index b) const override { return between_(rows_, a, b); }

  std::unique_ptr<Panel> panel() const override { return std::make_unique<BytePanel>(rows_); }

 private:
  class BytePanel final : public Panel {
   public:
    explicit BytePanel(QuantizedKernels::Rows rows) : rows_(rows) {}

    void pack(std::span<const Index> columns) override {
      strips_.resize(round_up(columns.size(), panel_lanes) * (ByteKernels::header_words + (rows_.dim + 3) / 4));
      kernels_.pack(rows_, columns.data(), columns.size(), strips_.data());
    }
    void estimate(std::span<const Index> rows, std::size_t columns, float* out) override {
      kernels_.estimate(rows_, rows.data(), rows.size(), strips_.data(), columns, out);
    }
    void prefetch(std::span<const Index> rows) override {
      for (const Index row : rows) {
        __builtin_prefetch(rows_.codes + row);
        for (std::size_t k = 0; k < std::min<std::size_t>(rows_.stride, 128); k += 64) {
          __builtin_prefetch(rows_.bytes + row * rows_.stride + k);
        }
      }
    }

   private:
    const QuantizedKernels::Rows rows_;
    const ByteKernels kernels_ = kernels<ByteKernels>();
    Buffer<std::int32_t> strips_;
  };

  Buffer<std::int8_t> bytes_;
  Buffer<Code> codes_;
  QuantizedKernels::Rows rows_;
  const QuantizedKernels kernels_ = kernels<QuantizedKernels>();
  const decltype(ByteKernels::between) between_ = kernels<ByteKernels>().between;
};

}  // namespace denscan::approximate

#ifndef DENSCAN_SEPARATE_KERNELS
#include "denscan/approximate/byte_gauge_simd.hpp"
#endif
