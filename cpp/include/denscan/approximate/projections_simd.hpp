#pragma once

#include "denscan/approximate/projections.hpp"
#include "denscan/support/xsimd.hpp"

namespace denscan::approximate {
namespace detail {

template <class Arch>
struct Tiles {
  using Batch = xsimd::batch<float, Arch>;
  static constexpr std::size_t lanes = Batch::size;

  static void multiply(const float* tile, std::size_t inputs, const float* matrix, std::size_t outputs, float* out) {
    constexpr std::size_t together = TileKernels::outputs_together;
    for (std::size_t first = 0; first < outputs; first += together, matrix += inputs * together) {
      for (std::size_t j = 0; j < panel_lanes; j += lanes) {
        Batch total[together];
        for (Batch& sum : total) sum = Batch(0.0f);
        for (std::size_t k = 0; k < inputs; ++k) {
          const Batch values = Batch::load_aligned(tile + k * panel_lanes + j);
#pragma GCC unroll 8
          for (std::size_t t = 0; t < together; ++t) total[t] += values * matrix[k * together + t];
        }
        for (std::size_t t = 0; t < together; ++t) total[t].store_aligned(out + (first + t) * panel_lanes + j);
      }
    }
  }

  // The stages of the transform that mix `radix` values, `gap` apart, in one trip through the tile.
  template <std::size_t radix>
  static void butterflies(float* tile, std::size_t size, std::size_t gap, const float* signs) {
    for (std::size_t base = 0; base < size; base += radix * gap) {
      for (std::size_t offset = 0; offset < gap * panel_lanes; offset += lanes) {
        float* first = tile + base * panel_lanes + offset;
        Batch values[radix];
#pragma GCC unroll 8
        for (std::size_t t = 0; t < radix; ++t) {
          values[t] = Batch::load_aligned(first + t * gap * panel_lanes);
          if (signs) values[t] *= signs[base + t];
        }
#pragma GCC unroll 3
        for (std::size_t half = 1; half < radix; half *= 2) {
#pragma GCC unroll 8
          for (std::size_t t = 0; t < radix; ++t) {
            if (t & half) continue;
            const Batch a = values[t], b = values[t + half];
            values[t] = a + b, values[t + half] = a - b;
          }
        }
#pragma GCC unroll 8
        for (std::size_t t = 0; t < radix; ++t) values[t].store_aligned(first + t * gap * panel_lanes);
      }
    }
  }

  static void hadamard(float* tile, std::size_t size, const float* signs) {
    std::size_t gap = 1;
    for (; 8 * gap <= size; gap *= 8) butterflies<8>(tile, size, gap, gap == 1 ? signs : nullptr);
    for (; gap < size; gap *= 2) butterflies<2>(tile, size, gap, nullptr);
  }

  static void normalise(float* tile, std::size_t size, const float* centre) {
    for (std::size_t j = 0; j < panel_lanes; j += lanes) {
      Batch squared(1e-30f);
      for (std::size_t k = 0; k < size; ++k) {
        const Batch gap = Batch::load_aligned(tile + k * panel_lanes + j) - centre[k];
        squared += gap * gap;
      }
      const Batch factor = 1.0f / xsimd::sqrt(squared);
      for (std::size_t k = 0; k < size; ++k) {
        float* values = tile + k * panel_lanes + j;
        ((Batch::load_aligned(values) - centre[k]) * factor).store_aligned(values);
      }
    }
  }

  // A parabola through each half wave, bent once more towards the sine.
  static Batch sine(Batch turns) {
    const Batch phase = turns - ((turns + 0x1.8p23f) - 0x1.8p23f);
    const Batch parabola = phase * (8.0f - 16.0f * xsimd::abs(phase));
    return parabola * (0.775f + 0.225f * xsimd::abs(parabola));
  }

  static void waves(float* tile, std::size_t size) {
    for (std::size_t i = 0; i < size * panel_lanes; i += lanes) {
      const Batch turns = xsimd::clip(Batch::load_aligned(tile + i), Batch(-0x1p21f), Batch(0x1p21f));
      sine(turns + 0.25f).store_aligned(tile + i);
      sine(turns).store_aligned(tile + size * panel_lanes + i);
    }
  }
};

}  // namespace detail

template <SimdLevel>
TileKernels TileKernels::build() {
  using Tiles = detail::Tiles<xsimd::default_arch>;
  return {Tiles::multiply, Tiles::hadamard, Tiles::normalise, Tiles::waves};
}

}  // namespace denscan::approximate
