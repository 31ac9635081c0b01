// The loops of reductions. loops_*.cc includes this after product_loops.inc.

constexpr int64_t kFloatLanes = kVectorBytes / sizeof(float);

template <Reduction kKind>
constexpr float kIdentity = kKind == Reduction::kMax ? -__builtin_inff() : kKind == Reduction::kMin ? __builtin_inff() : 0;

RJ_TARGET inline Vector<int32_t> IsEitherNan(Vector<float> a, Vector<float> b) { return (a != a) | (b != b); }

// As in JAX, a NaN wins, and 0 is more than -0.
template <Reduction kKind>
RJ_TARGET inline Vector<float> Combine(Vector<float> a, Vector<float> b) {
  using Bits = Vector<int32_t>;
  if constexpr (kKind == Reduction::kMax) {
    return (Vector<float>)(((Bits)(a > b ? a : b) & (Bits)(b > a ? b : a)) | IsEitherNan(a, b));
  } else if constexpr (kKind == Reduction::kMin) {
    return (Vector<float>)((Bits)(a < b ? a : b) | (Bits)(b < a ? b : a));
  } else {
    return a + b;
  }
}

template <Reduction kKind>
RJ_TARGET inline Vector<float> Term(const float* first, const float* second, int64_t at) {
  if constexpr (kKind == Reduction::kSumOfProducts) return Load<float>(first + at) * Load<float>(second + at);
  return Load<float>(first + at);
}

// The same for fewer elements than a vector has.
template <Reduction kKind>
RJ_TARGET inline Vector<float> PartialTerm(const float* first, const float* second, int64_t at, int64_t lanes) {
  Vector<float> term = kIdentity<kKind> + Vector<float>{};
  for (int64_t i = 0; i < lanes; ++i) {
    term[i] = kKind == Reduction::kSumOfProducts ? first[at + i] * second[at + i] : first[at + i];
  }
  return term;
}

// Combine's care for a maximum costs three times as much as the maximum. As an integer, a float's
// bits order it among those of its sign, and the largest negative number has the least bits.
template <Reduction kKind>
RJ_TARGET inline Vector<float> Extreme(const float* first, int64_t count, int64_t step) {
  using Signed = Vector<int32_t>;
  using Unsigned = Vector<uint32_t>;
  constexpr uint32_t kSign = 1u << 31, kMinusInfinity = 0xff800000;
  Unsigned least = Load<uint32_t>(first), most = least;
  Signed most_signed = (Signed)least;
#pragma GCC unroll 4
  for (int64_t i = 1; i < count; ++i) {
    const Unsigned bits = Load<uint32_t>(first + i * step);
    least = bits < least ? bits : least;
    most = bits > most ? bits : most;
    most_signed = (Signed)bits > most_signed ? (Signed)bits : most_signed;
  }
  const Signed has_nan = (most > kMinusInfinity) | ((most_signed >= 0) & ((Unsigned)most_signed > kMinusInfinity - kSign));
  const Unsigned result = kKind == Reduction::kMax ? (most_signed >= 0 ? (Unsigned)most_signed : least)
                                                   : (most >= kSign ? most : least);
  return (Vector<float>)(result | (Unsigned)has_nan);
}

// Of `count` vectors that are `step` apart. Long runs are halved, so that errors grow slowly.
template <Reduction kKind>
RJ_TARGET Vector<float> ReduceVectors(const float* first, const float* second, int64_t count, int64_t step, int64_t lanes) {
  if constexpr (kKind == Reduction::kMax || kKind == Reduction::kMin) {
    if (count && lanes == kFloatLanes) return Extreme<kKind>(first, count, step);
  }
  if (count > 128) {
    const int64_t half = count / 2;
    return Combine<kKind>(ReduceVectors<kKind>(first, second, half, step, lanes),
                          ReduceVectors<kKind>(first + half * step, second + half * step, count - half, step, lanes));
  }
  const Vector<float> identity = kIdentity<kKind> + Vector<float>{};
  Vector<float> parts[4] = {identity, identity, identity, identity};
  int64_t i = 0;
  for (; lanes == kFloatLanes && i + 4 <= count; i += 4) {
#pragma GCC unroll 4
    for (int j = 0; j < 4; ++j) parts[j] = Combine<kKind>(parts[j], Term<kKind>(first, second, (i + j) * step));
  }
  for (; i < count; ++i) {
    parts[0] = Combine<kKind>(parts[0], lanes == kFloatLanes ? Term<kKind>(first, second, i * step)
                                                              : PartialTerm<kKind>(first, second, i * step, lanes));
  }
  return Combine<kKind>(Combine<kKind>(parts[0], parts[1]), Combine<kKind>(parts[2], parts[3]));
}

template <Reduction kKind>
RJ_TARGET inline float AcrossLanes(Vector<float> vector) {
#pragma GCC unroll 4
  for (int64_t shift = kFloatLanes / 2; shift; shift /= 2) {
    Vector<float> shifted;
#pragma GCC unroll 16
    for (int64_t i = 0; i < kFloatLanes; ++i) shifted[i] = vector[i ^ shift];
    vector = Combine<kKind>(vector, shifted);
  }
  return vector[0];
}

template <Reduction kKind>
RJ_TARGET void ReduceFirstAxis(const float* first, const float* second, int64_t length, int64_t inner, float* output) {
  if (inner == 1) {
    const int64_t whole = length / kFloatLanes, rest = length % kFloatLanes;
    Vector<float> all = ReduceVectors<kKind>(first, second, whole, kFloatLanes, kFloatLanes);
    if (rest) all = Combine<kKind>(all, PartialTerm<kKind>(first, second, length - rest, rest));
    *output = AcrossLanes<kKind>(all);
    return;
  }
  const int64_t lanes = inner < kFloatLanes ? inner : kFloatLanes;
  for (int64_t next = 0; next < inner; next += lanes) {
    const int64_t at = next + lanes > inner ? inner - lanes : next;  // The last overlaps the one before.
    const Vector<float> result = ReduceVectors<kKind>(first + at, second + at, length, inner, lanes);
    if (lanes == kFloatLanes) {
      Store<float>(output + at, result);
    } else {
      for (int64_t i = 0; i < lanes; ++i) output[i] = result[i];
    }
  }
}

template <Reduction kKind>
struct ChannelReduction {
  template <typename Value, int kPixels>
  RJ_TARGET static void Take(const PanelProduct& p, const char* const (&a)[kPixels], char* c, int64_t at) {
    // Taking away 0 makes a vector of a float, and keeps the sign of -0.
    const Vector<float> zero = {};
    Vector<float> all[kPixels];
#pragma GCC unroll 6
    for (int i = 0; i < kPixels; ++i) all[i] = ValueAt<Value>(p.add ? c + i * p.c_row + at : a[i] + p.pieces[0].offset + at) - zero;
    for (int64_t tap = !p.add; tap < p.num_pieces; ++tap) {
#pragma GCC unroll 6
      for (int i = 0; i < kPixels; ++i) all[i] = Combine<kKind>(all[i], ValueAt<Value>(a[i] + p.pieces[tap].offset + at) - zero);
    }
#pragma GCC unroll 6
    for (int i = 0; i < kPixels; ++i) {
      const Vector<float> result = all[i];
      memcpy(c + i * p.c_row + at, &result, sizeof(Value));
    }
  }
};

// Integers are unsigned, so that overflow wraps as in XLA.
constexpr Loops kLoops = {
    2 * kVectorBytes,
    {MultiplyPanel<uint32_t>, MultiplyPanel<uint32_t, true>, MultiplyPanel<float>, MultiplyPanel<double>},
    {PackPanel<4>, PackPanel<8>},
    ForEachPixel<ChannelProduct>,
    {PairRows<uint8_t>, PairRows<int8_t>},
    {ReduceFirstAxis<Reduction::kSum>, ReduceFirstAxis<Reduction::kSumOfProducts>,
     ReduceFirstAxis<Reduction::kMax>, ReduceFirstAxis<Reduction::kMin>},
    {ForEachPixel<ChannelReduction<Reduction::kSum>>, nullptr, ForEachPixel<ChannelReduction<Reduction::kMax>>, ForEachPixel<ChannelReduction<Reduction::kMin>>},
};
