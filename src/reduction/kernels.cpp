#include "reduction/kernels.hpp"

#include <cstring>
#include <iterator>
#include <type_traits>

namespace tutti::inline reduction {
namespace {

template <typename Value, typename Index>
struct [[gnu::packed]] Located {
  Value value;
  Index index;
};

#ifdef __SIZEOF_FLOAT128__
using Float128 = __float128;
#else
using Float128 = long double;
#endif

// std::complex is defined for three types only, and guards its products at a price that MPI libraries do not pay.
template <typename Real>
struct Complex {
  Real real;
  Real imaginary;
  Complex operator+(Complex other) const { return {real + other.real, imaginary + other.imaginary}; }
  Complex operator*(Complex other) const {
    return {real * other.real - imaginary * other.imaginary, real * other.imaginary + imaginary * other.real};
  }
};

template <typename T, typename Combine>
Kernel kernel_of(Combine /*stateless*/) {
  return [](const std::byte* left, const std::byte* right, std::byte* into, Count count) {
    for (std::size_t at = 0; at < to_size(count) * sizeof(T); at += sizeof(T)) {
      T a;
      T b;
      std::memcpy(&a, left + at, sizeof(T));
      std::memcpy(&b, right + at, sizeof(T));
      const auto result = static_cast<T>(Combine()(a, b));
      std::memcpy(into + at, &result, sizeof(T));
    }
  };
}

template <typename T>
Kernel kernel_for(Operator op) {
  using enum Operator;
  if constexpr (requires(T a) { a.index; }) {
    if (op == max_location)
      return kernel_of<T>(
          [](T a, T b) { return (a.value == b.value ? a.index < b.index : a.value > b.value) ? a : b; });
    if (op == min_location)
      return kernel_of<T>(
          [](T a, T b) { return (a.value == b.value ? a.index < b.index : a.value < b.value) ? a : b; });
  } else {
    if (op == sum) return kernel_of<T>([](T a, T b) { return a + b; });
    if (op == product) return kernel_of<T>([](T a, T b) { return a * b; });
  }
  if constexpr (!std::is_class_v<T>) {
    if (op == max) return kernel_of<T>([](T a, T b) { return a > b ? a : b; });
    if (op == min) return kernel_of<T>([](T a, T b) { return a < b ? a : b; });
    // The standard has these for integers only, but MPICH takes real numbers too.
    if (op == logical_and) return kernel_of<T>([](T a, T b) { return a != 0 && b != 0; });
    if (op == logical_or) return kernel_of<T>([](T a, T b) { return a != 0 || b != 0; });
    if (op == logical_xor) return kernel_of<T>([](T a, T b) { return (a != 0) != (b != 0); });
  }
  if constexpr (std::is_integral_v<T>) {
    if (op == bitwise_and) return kernel_of<T>([](T a, T b) { return a & b; });
    if (op == bitwise_or) return kernel_of<T>([](T a, T b) { return a | b; });
    if (op == bitwise_xor) return kernel_of<T>([](T a, T b) { return a ^ b; });
  }
  return nullptr;
}

struct ScalarEntry {
  Bytes size;
  Kernel (*kernel)(Operator);
};

template <typename... Types>
constexpr ScalarEntry entries_of[] = {{sizeof(Types), kernel_for<Types>}...};

// In the order of Scalar.
constexpr const auto& scalar_entries =
    entries_of<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t, std::uint32_t,
               std::uint64_t, float, double, long double, Float128, Complex<float>, Complex<double>,
               Complex<long double>, Complex<Float128>, Located<float, int>, Located<double, int>, Located<long, int>,
               Located<int, int>, Located<short, int>, Located<long double, int>, Located<float, float>,
               Located<double, double>>;
static_assert(std::size(scalar_entries) == static_cast<std::size_t>(Scalar::double_double) + 1);

}  // namespace

Kernel find_kernel(Operator op, Scalar scalar) {
  return size_of(scalar) > 0 ? scalar_entries[static_cast<std::size_t>(scalar)].kernel(op) : nullptr;
}

Bytes size_of(Scalar scalar) {
  const auto index = static_cast<std::size_t>(scalar);
  return index < std::size(scalar_entries) ? scalar_entries[index].size : 0;
}

}  // namespace tutti::inline reduction
