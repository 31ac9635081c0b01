// The loops of products. loops_*.cc includes this, after defining RJ_TARGET, kVectorBytes and MultiplyPairs.

constexpr int kTileRows = 6;

template <typename T>
struct VectorOf {
  typedef T Aligned __attribute__((vector_size(kVectorBytes), may_alias));
  typedef T Unaligned __attribute__((vector_size(kVectorBytes), may_alias, aligned(1)));
};
template <typename T>
using Vector = typename VectorOf<T>::Aligned;

template <typename T>
RJ_TARGET inline Vector<T> Load(const void* from) { return *static_cast<const typename VectorOf<T>::Unaligned*>(from); }

template <typename T>
RJ_TARGET inline void Store(void* to, Vector<T> value) { *static_cast<typename VectorOf<T>::Unaligned*>(to) = value; }

template <typename Value>
RJ_TARGET inline Value ValueAt(const void* from) {
  Value value;
  memcpy(&value, from, sizeof value);
  return value;
}

template <typename T, bool kPairs>
RJ_TARGET inline Vector<T> Times(T scalar, Vector<T> vector) {
  if constexpr (kPairs) {
    return MultiplyPairs(scalar + Vector<T>{}, vector);
  } else {
    return scalar * vector;
  }
}

// `value` is a float, or a vector of them, for the columns from `column` on.
template <typename Value>
RJ_TARGET inline Value Finished(Value value, const Epilogue& epilogue, int64_t column) {
  if (epilogue.bias) value += ValueAt<Value>(epilogue.bias + column);
  return epilogue.rectify ? (value <= 0 ? 0 : value) : value;  // A NaN stays.
}

// Stores a Value's worth of `sums`, which are for the columns from `column` on.
template <typename T, typename Value>
RJ_TARGET inline void StoreSums(Value sums, bool add, const Epilogue& epilogue, int64_t column, char* to) {
  if (add) sums += ValueAt<Value>(to);
  if constexpr (std::is_same_v<T, float>) sums = Finished(sums, epilogue, column);
  memcpy(to, &sums, sizeof sums);
}

// For a panel that is not full, or a result whose rows are not dense.
template <typename T>
[[gnu::noinline]] RJ_TARGET void StoreRagged(const PanelProduct& shared, const T* sums, int rows, char* c) {
  typedef T Short __attribute__((vector_size(16)));
  const PanelProduct p = shared;  // Which no store can change.
  const int64_t step = 16 / sizeof(T), in_steps = p.c_column == sizeof(T) ? p.columns - p.columns % step : 0;
  for (int i = 0; i < rows; ++i, c += p.c_row, sums += 2 * kVectorBytes / sizeof(T)) {
    for (int64_t j = 0; j < in_steps; j += step) StoreSums<T>(ValueAt<Short>(sums + j), p.add, p.epilogue, j, c + j * sizeof(T));
    for (int64_t j = in_steps; j < p.columns; ++j) StoreSums<T>(sums[j], p.add, p.epilogue, j, c + j * p.c_column);
  }
}

template <typename T, int kRows, int kHalves>
[[gnu::always_inline]] RJ_TARGET inline void StoreTile(const PanelProduct& p, const Vector<T> (&sums)[kRows][kHalves], char* c) {
  constexpr int64_t kLanes = kVectorBytes / sizeof(T);
  const int64_t c_row = p.c_row;
  if (p.columns == kHalves * kLanes && p.c_column == sizeof(T)) {
    const bool add = p.add;
    const Epilogue epilogue = p.epilogue;
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i, c += c_row) {
#pragma GCC unroll 2
      for (int half = 0; half < kHalves; ++half) StoreSums<T>(sums[i][half], add, epilogue, half * kLanes, c + half * kVectorBytes);
    }
    return;
  }
  T spilled[kRows][2 * kLanes];
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i) {
    Store<T>(spilled[i], sums[i][0]);
    if constexpr (kHalves == 2) Store<T>(spilled[i] + kLanes, sums[i][1]);
  }
  StoreRagged(p, spilled[0], kRows, c);
}

template <typename T, int kRows, int kHalves>
[[gnu::always_inline]] RJ_TARGET inline void SetAsideRun(const PanelProduct& p, Vector<T> (&sums)[kRows][kHalves]) {
  auto* earlier = reinterpret_cast<Vector<T>*>(p.earlier_runs);
#pragma GCC unroll 12
  for (int i = 0; i < kRows * kHalves; ++i) {
    earlier[i] = sums[i / kHalves][i % kHalves];
    sums[i / kHalves][i % kHalves] = Vector<T>{};
  }
}

template <typename T, int kRows, int kHalves>
[[gnu::always_inline]] RJ_TARGET inline void AddEarlierRuns(const PanelProduct& p, Vector<T> (&sums)[kRows][kHalves]) {
  const auto* earlier = reinterpret_cast<const Vector<T>*>(p.earlier_runs);
#pragma GCC unroll 12
  for (int i = 0; i < kRows * kHalves; ++i) sums[i / kHalves][i % kHalves] += earlier[i];
}

// `kRows` rows from `first` on, by one half of a panel or both. Their sums fill the vector registers.
template <typename T, bool kPairs, int kRows, int kHalves>
RJ_TARGET void Tile(const PanelProduct& p, int64_t first, const char* ahead, int64_t ahead_step) {
  static_assert(kRows * kHalves * kVectorBytes <= kMaxTileBytes);
  Vector<T> sums[kRows][kHalves] = {};
  const char* rows[kRows];
  char* c = p.c + first * p.c_row;
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i) {
    rows[i] = p.a + p.rows[first + i];
    __builtin_prefetch(c + i * p.c_row, 1);
  }
  const int64_t a_step = p.a_step;
  const auto* b = reinterpret_cast<const Vector<T>*>(p.panel);
  bool has_earlier_runs = false;
  for (const Piece* piece = p.pieces; piece != p.pieces + p.num_pieces; ++piece) {
    if (std::is_floating_point_v<T> && piece->starts_run) {
      if (has_earlier_runs) AddEarlierRuns<T>(p, sums);
      SetAsideRun<T>(p, sums);
      has_earlier_runs = true;
    }
    int64_t at = piece->offset;
#pragma GCC unroll 2
    for (const Vector<T>* end = b + 2 * piece->length; b != end; b += 2, at += a_step, ahead += ahead_step) {
      __builtin_prefetch(ahead, 0, 2);
      const Vector<T> left = b[0], right = b[1];
#pragma GCC unroll 6
      for (int i = 0; i < kRows; ++i) {
        const T scalar = Read<T>(rows[i] + at);
        sums[i][0] += Times<T, kPairs>(scalar, left);
        if constexpr (kHalves == 2) sums[i][1] += Times<T, kPairs>(scalar, right);
      }
    }
  }
  if (has_earlier_runs) AddEarlierRuns<T>(p, sums);
  StoreTile<T>(p, sums, c);
}

// A vector's one tile would wait for each sum before its next step, so several take turns.
template <typename T, bool kPairs>
RJ_TARGET void VectorTile(const PanelProduct& p) {
  constexpr int kTurns = 4;
  Vector<T> parts[kTurns][2] = {};
  const int64_t a_step = p.a_step;
  const char* a = p.a + p.rows[0] + (p.num_pieces ? p.pieces->offset : 0);
  const auto* b = reinterpret_cast<const Vector<T>*>(p.panel);
  int64_t left = p.depth;
  for (; left >= kTurns; left -= kTurns) {
#pragma GCC unroll 4
    for (int i = 0; i < kTurns; ++i, a += a_step, b += 2) {
      parts[i][0] += Times<T, kPairs>(Read<T>(a), b[0]);
      parts[i][1] += Times<T, kPairs>(Read<T>(a), b[1]);
    }
  }
  Vector<T> sums[1][2] = {{(parts[0][0] + parts[1][0]) + (parts[2][0] + parts[3][0]), (parts[0][1] + parts[1][1]) + (parts[2][1] + parts[3][1])}};
  for (; left; --left, a += a_step, b += 2) {
    sums[0][0] += Times<T, kPairs>(Read<T>(a), b[0]);
    sums[0][1] += Times<T, kPairs>(Read<T>(a), b[1]);
  }
  StoreTile<T>(p, sums, p.c);
}

template <typename T, bool kPairs, int kHalves>
constexpr decltype(&Tile<T, kPairs, 1, kHalves>) kTiles[kTileRows] = {
    Tile<T, kPairs, 1, kHalves>, Tile<T, kPairs, 2, kHalves>, Tile<T, kPairs, 3, kHalves>,
    Tile<T, kPairs, 4, kHalves>, Tile<T, kPairs, 5, kHalves>, Tile<T, kPairs, 6, kHalves>};

template <typename T, bool kPairs = false>
RJ_TARGET void MultiplyPanel(const PanelProduct& p) {
  constexpr int64_t kLanes = kVectorBytes / sizeof(T);
  if (p.is_vector) return VectorTile<T, kPairs>(p);
  const auto* by_rows = p.columns > kLanes ? kTiles<T, kPairs, 2> : kTiles<T, kPairs, 1>;
  // Rows are shared out evenly, since a tile of few rows cannot keep the multipliers busy.
  const int tiles = (p.num_rows + kTileRows - 1) / kTileRows;
  const int least = static_cast<int>(p.num_rows) / tiles, taller = static_cast<int>(p.num_rows) % tiles;
  // Each tile prefetches its share of the next panel.
  const int ahead_step = (2 * kVectorBytes + tiles - 1) / tiles;
  for (int64_t tile = 0, first = 0; tile < tiles; ++tile) {
    const int rows = least + (tile < taller);
    by_rows[rows - 1](p, first, p.next_panel + tile * ahead_step * p.depth, ahead_step);
    first += rows;
  }
}

// Moves a block of 4 by 4 four-byte elements across its diagonal.
RJ_TARGET inline void Transpose4(const char* from, int64_t from_step, char* to) {
  __m128 v[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) v[i] = _mm_loadu_ps(reinterpret_cast<const float*>(from + i * from_step));
  _MM_TRANSPOSE4_PS(v[0], v[1], v[2], v[3]);
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) _mm_storeu_ps(reinterpret_cast<float*>(to + i * 2 * kVectorBytes), v[i]);
}

template <int64_t kWidth>
RJ_TARGET void PackPanel(const char* b, int64_t row, int64_t column, int64_t depth, int64_t columns, char* panel) {
  constexpr int64_t kRowBytes = 2 * kVectorBytes;
  const bool is_full = columns * kWidth == kRowBytes;
  int64_t k = 0;
  for (; is_full && column == kWidth && k < depth; ++k) {
    Store<char>(panel + k * kRowBytes, Load<char>(b + k * row));
    Store<char>(panel + k * kRowBytes + kVectorBytes, Load<char>(b + k * row + kVectorBytes));
  }
  for (; is_full && kWidth == 4 && row == 4 && k + 4 <= depth; k += 4) {
    for (int64_t j = 0; j < columns; j += 4) Transpose4(b + j * column + k * 4, column, panel + k * kRowBytes + j * 4);
  }
  memset(panel + k * kRowBytes, 0, (depth - k) * kRowBytes);
  for (; k < depth; ++k) {
    for (int64_t j = 0; j < columns; ++j) memcpy(panel + k * kRowBytes + j * kWidth, b + k * row + j * column, kWidth);
  }
}

struct ChannelProduct {
  template <typename Value, int kPixels>
  RJ_TARGET static void Take(const PanelProduct& p, const char* const (&a)[kPixels], char* c, int64_t at) {
    Value sums[kPixels] = {};
    for (int64_t tap = 0; tap < p.num_pieces; ++tap) {
      const Value weight = ValueAt<Value>(p.panel + tap * p.c_row + at);
#pragma GCC unroll 6
      for (int i = 0; i < kPixels; ++i) sums[i] += ValueAt<Value>(a[i] + p.pieces[tap].offset + at) * weight;
    }
#pragma GCC unroll 6
    for (int i = 0; i < kPixels; ++i) StoreSums<float>(sums[i], p.add, p.epilogue, at / sizeof(float), c + i * p.c_row + at);
  }
};

// Takes the channels of `kPixels` pixels a vector at a time.
template <typename Step, int kPixels>
RJ_TARGET inline void ForEachChannel(const PanelProduct& p, int64_t first) {
  const char* a[kPixels];
#pragma GCC unroll 6
  for (int i = 0; i < kPixels; ++i) a[i] = p.a + p.rows[first + i];
  char* c = p.c + first * p.c_row;
  // The last vector can overlap the one before, unless that would add something twice.
  const int64_t last = p.c_row - kVectorBytes, end = p.add || last < 0 ? last + 1 : p.c_row;
  int64_t at = 0;
  for (; at < end; at += kVectorBytes) Step::template Take<Vector<float>>(p, a, c, at < last ? at : last);
  for (; at < p.c_row; at += sizeof(float)) Step::template Take<float>(p, a, c, at);
}

template <typename Step>
RJ_TARGET void ForEachPixel(const PanelProduct& shared) {
  const PanelProduct p = shared;  // Which no store can change.
  int64_t i = 0;
  for (; i + kTileRows <= p.num_rows; i += kTileRows) ForEachChannel<Step, kTileRows>(p, i);
  for (; i < p.num_rows; ++i) ForEachChannel<Step, 1>(p, i);
}

// Plain loops, which the compiler vectorizes.
template <typename Byte>
RJ_TARGET void PairRows(const char* first, const char* second, int64_t count, char* to) {
  const auto* __restrict a = reinterpret_cast<const Byte*>(first);
  const auto* __restrict b = reinterpret_cast<const Byte*>(second);
  auto* __restrict pairs = reinterpret_cast<int16_t*>(to);
  if (b) {
    for (int64_t i = 0; i < count; ++i) pairs[2 * i] = a[i], pairs[2 * i + 1] = b[i];
  } else {
    for (int64_t i = 0; i < count; ++i) pairs[i] = a[i];
  }
}
