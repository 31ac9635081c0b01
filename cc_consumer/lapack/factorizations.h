// The direct routines: factorizations, reductions and solves.
#pragma once

#include "cc_consumer/lapack/call.h"

namespace rules_jax::lapack {

template <typename T>
void Potrf(Call& call) {
  static Routine<T> potrf("potrf");
  const auto a = call.InOut<T>(0, 0);
  const auto info = call.Out<int>(1, kScalar);
  const char uplo = call.Attribute("uplo");
  if (!potrf.IsReady(call)) return;
  for (int64_t i = 0; i < a.count; ++i) potrf(uplo, a.rows, a[i], a.stride, info[i]);
}

template <typename T>
void Getrf(Call& call) {
  static Routine<T> getrf("getrf");
  const auto a = call.InOut<T>(0, 0);
  const auto pivots = call.Out<int>(1, kVector), info = call.Out<int>(2, kScalar);
  if (!getrf.IsReady(call)) return;
  for (int64_t i = 0; i < a.count; ++i)
    getrf(a.rows, a.columns, a[i], a.stride, pivots[i], info[i]);
}

template <typename T>
void Trsm(Call& call) {
  static Routine<T> trsm("trsm");
  const auto a = call.In<T>(0), b = call.InOut<T>(1, 0);
  const char side = call.Attribute("side"), uplo = call.Attribute("uplo");
  const char transpose = call.Attribute("trans_x"), diagonal = call.Attribute("diag");
  if (!trsm.IsReady(call)) return;
  for (int64_t i = 0; i < b.count; ++i) {
    trsm(side, uplo, transpose, diagonal, b.rows, b.columns, T{1}, a[i], a.stride, b[i], b.stride);
  }
}

template <typename T>
void Gtsv(Call& call) {
  static Routine<T> gtsv("gtsv");
  const auto lower = call.InOut<T>(0, 0, kVector), diagonal = call.InOut<T>(1, 1, kVector);
  const auto upper = call.InOut<T>(2, 2, kVector), b = call.InOut<T>(3, 3);
  const auto info = call.Out<int>(4, kScalar);
  if (!gtsv.IsReady(call)) return;
  for (int64_t i = 0; i < b.count; ++i) {
    // JAX pads the lower diagonal at its start.
    gtsv(b.rows, b.columns, lower[i] + 1, diagonal[i], upper[i], b[i], b.stride, info[i]);
  }
}

template <typename T>
void Geqrf(Call& call) {
  static Routine<T> geqrf("geqrf");
  const auto a = call.InOut<T>(0, 0), tau = call.Out<T>(1, kVector);
  if (!geqrf.IsReady(call)) return;
  ForEachWithWorkspace<T>(call, a.count, [&](int64_t i, T* work, int size) {
    geqrf(a.rows, a.columns, a[i], a.stride, tau[i], work, size, /*info=*/0);
  });
}

template <typename T>
void Geqp3(Call& call) {
  static Routine<T> geqp3("geqp3");
  const auto a = call.InOut<T>(0, 0), tau = call.Out<T>(2, kVector);
  const auto pivots = call.InOut<int>(1, 1, kVector);
  Real<T>* real_work = call.Workspace<Real<T>>(2 * a.columns);
  if (!geqp3.IsReady(call)) return;
  ForEachWithWorkspace<T>(call, a.count, [&](int64_t i, T* work, int size) {
    if constexpr (kIsComplex<T>) {
      geqp3(a.rows, a.columns, a[i], a.stride, pivots[i], tau[i], work, size, real_work, 0);
    } else {
      geqp3(a.rows, a.columns, a[i], a.stride, pivots[i], tau[i], work, size, /*info=*/0);
    }
  });
}

template <typename T>
void Orgqr(Call& call) {
  static Routine<T> orgqr("orgqr", "ungqr");
  const auto a = call.InOut<T>(0, 0), tau = call.In<T>(1, kVector);
  if (!orgqr.IsReady(call)) return;
  ForEachWithWorkspace<T>(call, a.count, [&](int64_t i, T* work, int size) {
    orgqr(a.rows, a.columns, tau.rows, a[i], a.stride, tau[i], work, size, /*info=*/0);
  });
}

template <typename T>
void Ormqr(Call& call) {
  static Routine<T> ormqr("ormqr", "unmqr");
  const auto a = call.In<T>(0), tau = call.In<T>(1, kVector), c = call.InOut<T>(2, 0);
  const char side = call.Attribute<bool>("left") ? 'L' : 'R';
  const char transpose = !call.Attribute<bool>("transpose") ? 'N' : kIsComplex<T> ? 'C' : 'T';
  // The routine writes to the reflectors for a moment, and an argument may be shared.
  T* reflectors = call.Workspace<T>(a.size());
  if (!ormqr.IsReady(call)) return;
  ForEachWithWorkspace<T>(call, c.count, [&](int64_t i, T* work, int size) {
    std::copy_n(a[i], a.size(), reflectors);
    ormqr(side, transpose, c.rows, c.columns, tau.rows, reflectors, a.stride, tau[i], c[i],
          c.stride, work, size, /*info=*/0);
  });
}

template <typename T>
void Gehrd(Call& call) {
  static Routine<T> gehrd("gehrd");
  const auto a = call.InOut<T>(0, 0), tau = call.Out<T>(1, kVector);
  const auto info = call.Out<int>(2, kScalar);
  const int low = call.Attribute<int>("low"), high = call.Attribute<int>("high");
  if (!gehrd.IsReady(call)) return;
  ForEachWithWorkspace<T>(call, a.count, [&](int64_t i, T* work, int size) {
    gehrd(a.rows, low, high, a[i], a.stride, tau[i], work, size, info[i]);
  });
}

template <typename T>
void Sytrd(Call& call) {
  static Routine<T> sytrd("sytrd", "hetrd");
  const auto a = call.InOut<T>(0, 0), tau = call.Out<T>(3, kVector);
  const auto diagonal = call.Out<Real<T>>(1, kVector), off_diagonal = call.Out<Real<T>>(2, kVector);
  const auto info = call.Out<int>(4, kScalar);
  const char uplo = call.Attribute("uplo");
  if (!sytrd.IsReady(call)) return;
  ForEachWithWorkspace<T>(call, a.count, [&](int64_t i, T* work, int size) {
    sytrd(uplo, a.rows, a[i], a.stride, diagonal[i], off_diagonal[i], tau[i], work, size, info[i]);
  });
}

}  // namespace rules_jax::lapack
