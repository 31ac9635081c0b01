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
  if (epilogue.bias) {
    Value bias;
    memcpy(&bias, epilogue.bias + column, sizeof bias);
    value += bias;
  }
  return epilogue.rectify ? (value <= 0 ? 0 : value) : value;  // A NaN stays.
}

// For a panel that is not full, or a result whose rows are not dense.
template <typename T>
[[gnu::noinline]] RJ_TARGET void StoreRagged(const PanelProduct& shared, const T* sums, int rows, char* c) {
  const PanelProduct p = shared;  // Which no store can change.
  for (int i = 0; i < rows; ++i, c += p.c_row, sums += 2 * kVectorBytes / sizeof(T)) {
    for (int64_t j = 0; j < p.columns; ++j) {
      T& to = *reinterpret_cast<T*>(c + j * p.c_column);
      to = p.add ? to + sums[j] : sums[j];
      if constexpr (std::is_same_v<T, float>) to = Finished(to, p.epilogue, j);
    }
  }
}

// `kRows` rows from `first` on. Their sums fill the vector registers.
template <typename T, bool kPairs, int kRows>
RJ_TARGET void Tile(const PanelProduct& p, int64_t first, const char* ahead, int64_t ahead_step) {
  constexpr int64_t kLanes = kVectorBytes / sizeof(T);
  Vector<T> sums[kRows][2] = {};
  const char* rows[kRows];
  char* c = p.c + first * p.c_row;
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i) {
    rows[i] = p.a + p.rows[first + i];
    __builtin_prefetch(c + i * p.c_row, 1);
  }
  const int64_t a_step = p.a_step;
  const auto* b = reinterpret_cast<const Vector<T>*>(p.panel);
  for (const Piece* piece = p.pieces; piece != p.pieces + p.num_pieces; ++piece) {
    int64_t at = piece->offset;
#pragma GCC unroll 2
    for (const Vector<T>* end = b + 2 * piece->length; b != end; b += 2, at += a_step, ahead += ahead_step) {
      __builtin_prefetch(ahead, 0, 2);
      const Vector<T> left = b[0], right = b[1];
#pragma GCC unroll 6
      for (int i = 0; i < kRows; ++i) {
        const T scalar = Read<T>(rows[i] + at);
        sums[i][0] += Times<T, kPairs>(scalar, left);
        sums[i][1] += Times<T, kPairs>(scalar, right);
      }
    }
  }

  const int64_t c_row = p.c_row;
  if (p.columns == 2 * kLanes && p.c_column == sizeof(T)) {
    const bool add = p.add;
    const Epilogue epilogue = p.epilogue;
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i, c += c_row) {
#pragma GCC unroll 2
      for (int half = 0; half < 2; ++half) {
        Vector<T> sum = add ? sums[i][half] + Load<T>(c + half * kVectorBytes) : sums[i][half];
        if constexpr (std::is_same_v<T, float>) sum = Finished(sum, epilogue, half * kLanes);
        Store<T>(c + half * kVectorBytes, sum);
      }
    }
    return;
  }
  T spilled[kRows][2 * kLanes];
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i) Store<T>(spilled[i], sums[i][0]), Store<T>(spilled[i] + kLanes, sums[i][1]);
  StoreRagged(p, spilled[0], kRows, c);
}

template <typename T, bool kPairs = false>
RJ_TARGET void MultiplyPanel(const PanelProduct& p) {
  static constexpr decltype(&Tile<T, kPairs, 1>) kTiles[kTileRows] = {
      Tile<T, kPairs, 1>, Tile<T, kPairs, 2>, Tile<T, kPairs, 3>, Tile<T, kPairs, 4>, Tile<T, kPairs, 5>, Tile<T, kPairs, 6>};
  // Rows are shared out evenly, since a tile of few rows cannot keep the multipliers busy.
  const int tiles = (p.num_rows + kTileRows - 1) / kTileRows;
  const int least = static_cast<int>(p.num_rows) / tiles, taller = static_cast<int>(p.num_rows) % tiles;
  // Each tile prefetches its share of the next panel.
  const int ahead_step = (2 * kVectorBytes + tiles - 1) / tiles;
  for (int64_t tile = 0, first = 0; tile < tiles; ++tile) {
    const int rows = least + (tile < taller);
    kTiles[rows - 1](p, first, p.next_panel + tile * ahead_step * p.depth, ahead_step);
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

template <typename Value>
RJ_TARGET inline Value ValueAt(const char* from) {
  Value value;
  memcpy(&value, from, sizeof value);
  return value;
}

struct ChannelProduct {
  template <typename Value>
  RJ_TARGET void Take(int64_t at) const {
    Value sum = p.add ? ValueAt<Value>(c + at) : Value{};
    for (int64_t tap = 0; tap < p.num_pieces; ++tap) {
      sum += ValueAt<Value>(a + p.pieces[tap].offset + at) * ValueAt<Value>(p.panel + tap * p.c_row + at);
    }
    sum = Finished(sum, p.epilogue, at / sizeof(float));
    memcpy(c + at, &sum, sizeof sum);
  }
  const PanelProduct& p;
  const char* a;
  char* c;
};

// Takes the channels of each pixel a vector at a time, and what is left one by one.
template <typename Step>
RJ_TARGET void ForEachPixel(const PanelProduct& shared) {
  const PanelProduct p = shared;  // Which no store can change.
  for (int64_t i = 0; i < p.num_rows; ++i) {
    const Step step{p, p.a + p.rows[i], p.c + i * p.c_row};
    int64_t at = 0;
    for (; at + kVectorBytes <= p.c_row; at += kVectorBytes) step.template Take<Vector<float>>(at);
    for (; at < p.c_row; at += sizeof(float)) step.template Take<float>(at);
  }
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
