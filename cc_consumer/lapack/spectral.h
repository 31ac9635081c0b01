// The iterative routines: eigenvalues, singular values and the Schur form.
#pragma once

#include "cc_consumer/lapack/call.h"

namespace rules_jax::lapack {

template <typename T>
void Syevd(Call& call) {
  static Routine<T> syevd("syevd", "heevd");
  const auto a = call.InOut<T>(0, 0);
  const auto values = call.Out<Real<T>>(1, kVector);
  const auto info = call.Out<int>(2, kScalar);
  const char mode = call.Attribute("mode"), uplo = call.Attribute("uplo");
  const int64_t n = a.rows;
  if (n > 32000) return call.Fail(kTooLarge);
  const int size = kIsComplex<T> ? 1 + 2 * n + n * n : 1 + 6 * n + 2 * n * n;
  const int real_size = kIsComplex<T> ? 1 + 5 * n + 2 * n * n : 0, integer_size = 3 + 5 * n;
  T* work = call.Workspace<T>(size);
  Real<T>* real_work = call.Workspace<Real<T>>(real_size);
  int* integer_work = call.Workspace<int>(integer_size);
  if (!syevd.IsReady(call)) return;
  for (int64_t i = 0; i < a.count; ++i) {
    if constexpr (kIsComplex<T>) {
      syevd(mode, uplo, a.rows, a[i], a.stride, values[i], work, size, real_work, real_size,
            integer_work, integer_size, info[i]);
    } else {
      syevd(mode, uplo, a.rows, a[i], a.stride, values[i], work, size, integer_work, integer_size,
            info[i]);
    }
  }
}

// `kDivideAndConquer` chooses gesdd over gesvd.
template <typename T, bool kDivideAndConquer>
void Svd(Call& call) {
  static Routine<T> svd(kDivideAndConquer ? "gesdd" : "gesvd");
  const auto a = call.InOut<T>(0, 0), u = call.Out<T>(2), vt = call.Out<T>(3);
  const auto values = call.Out<Real<T>>(1, kVector);
  const auto info = call.Out<int>(4, kScalar);
  const char mode = call.Attribute("mode");
  const int64_t least = std::min(a.rows, a.columns), most = std::max(a.rows, a.columns);
  int* integer_work = call.Workspace<int>(8 * least);
  Real<T>* real_work = call.Workspace<Real<T>>(
      kIsComplex<T> ? least * std::max(5 * least + 7, 2 * most + 2 * least + 1) : 0);
  if (!svd.IsReady(call)) return;
  ForEachWithWorkspace<T>(call, a.count, [&](int64_t i, T* work, int size) {
    *info[i] = kNotFinite;
    if (size >= 0 && !AllFinite(a[i], a.size())) return;
    const auto run = [&](auto... modes) {
      return [&, modes...](auto... workspaces) {
        svd(modes..., a.rows, a.columns, a[i], a.stride, values[i], u[i], u.stride, vt[i],
            vt.stride, work, size, workspaces..., info[i]);
      };
    };
    if constexpr (kDivideAndConquer && kIsComplex<T>) {
      run(mode)(real_work, integer_work);
    } else if constexpr (kDivideAndConquer) {
      run(mode)(integer_work);
    } else if constexpr (kIsComplex<T>) {
      run(mode, mode)(real_work);
    } else {
      run(mode, mode)();
    }
  });
}

template <typename T>
void Gesdd(Call& call) {
  Svd<T, true>(call);
}

template <typename T>
void Gesvd(Call& call) {
  Svd<T, false>(call);
}

// For a real matrix, LAPACK stores a conjugate pair of eigenvectors as two real columns.
template <typename T>
void UnpackEigenvectors(int64_t n, const T* imaginary_values, const T* packed,
                        std::complex<T>* vectors) {
  for (int64_t column = 0; column < n; ++column) {
    const T* from = packed + column * n;
    std::complex<T>* to = vectors + column * n;
    if (imaginary_values[column] == 0 || column + 1 == n) {
      std::copy_n(from, n, to);
      continue;
    }
    for (int64_t row = 0; row < n; ++row) {
      to[row] = {from[row], from[row + n]};
      to[row + n] = std::conj(to[row]);
    }
    ++column;
  }
}

template <typename T>
void Geev(Call& call) {
  static Routine<T> geev("geev");
  using Complex = std::complex<Real<T>>;
  constexpr int kLast = kIsComplex<T> ? 0 : 1;  // Real and imaginary parts come apart.
  const auto a = call.In<T>(0);
  const auto values = call.Out<T>(0, kVector), imaginary = call.Out<T>(kLast, kVector);
  const auto left = call.Out<Complex>(kLast + 1), right = call.Out<Complex>(kLast + 2);
  const auto info = call.Out<int>(kLast + 3, kScalar);
  const char do_left = call.Attribute("compute_left"), do_right = call.Attribute("compute_right");
  T* copy = call.Workspace<T>(a.size());
  Real<T>* real_work = call.Workspace<Real<T>>(kIsComplex<T> ? 2 * a.rows : 2 * a.size());
  if (!geev.IsReady(call)) return;
  ForEachWithWorkspace<T>(call, a.count, [&](int64_t i, T* work, int size) {
    *info[i] = kNotFinite;
    if (size >= 0 && !AllFinite(a[i], a.size())) return;
    std::copy_n(a[i], a.size(), copy);
    if constexpr (kIsComplex<T>) {
      geev(do_left, do_right, a.rows, copy, a.stride, values[i], left[i], a.stride, right[i],
           a.stride, work, size, real_work, info[i]);
    } else {
      T *packed_left = real_work, *packed_right = packed_left + a.size();
      geev(do_left, do_right, a.rows, copy, a.stride, values[i], imaginary[i], packed_left,
           a.stride, packed_right, a.stride, work, size, info[i]);
      if (size < 0 || *info[i]) return;
      if (do_left == 'V') UnpackEigenvectors(a.rows, imaginary[i], packed_left, left[i]);
      if (do_right == 'V') UnpackEigenvectors(a.rows, imaginary[i], packed_right, right[i]);
    }
  });
}

template <typename T>
void Gees(Call& call) {
  static Routine<T> gees("gees");
  constexpr int kLast = kIsComplex<T> ? 2 : 3;
  const auto a = call.InOut<T>(0, 0), vectors = call.Out<T>(1);
  const auto values = call.Out<T>(2, kVector), imaginary = call.Out<T>(kLast, kVector);
  const auto selected = call.Out<int>(kLast + 1, kScalar), info = call.Out<int>(kLast + 2, kScalar);
  const char mode = call.Attribute("mode");
  void* const unsorted = nullptr;
  Real<T>* real_work = call.Workspace<Real<T>>(a.rows);
  if (!gees.IsReady(call)) return;
  ForEachWithWorkspace<T>(call, a.count, [&](int64_t i, T* work, int size) {
    *info[i] = kNotFinite;
    if (size >= 0 && !AllFinite(a[i], a.size())) return;
    if constexpr (kIsComplex<T>) {
      gees(mode, 'N', unsorted, a.rows, a[i], a.stride, selected[i], values[i], vectors[i],
           vectors.stride, work, size, real_work, unsorted, info[i]);
    } else {
      gees(mode, 'N', unsorted, a.rows, a[i], a.stride, selected[i], values[i], imaginary[i],
           vectors[i], vectors.stride, work, size, unsorted, info[i]);
    }
  });
}

}  // namespace rules_jax::lapack
