// Mask rates for several nests at once, a nest to each 32-bit lane. The rules and their names are those of
// arith/mask_rates.pxi, which is the reference and takes the nests whose numbers are too large for a lane.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#pragma GCC diagnostic ignored "-Wpsabi"  // wide vectors pass only between functions that are inlined

struct Geometry {  // what all the nests of a call share
    int operands, axes;
    int64_t dst_block, src_block;  // elements in a block
    int lane_bits;                 // log2 of the destination's elements in a repeat
    float per_lane;
};

// AKG's model splits a run of repeats, and drops a pattern, at these powers of two.
constexpr int REPEAT_BITS = 8, SHORT_STRIDE = 1 << 8, LONG_STRIDE = 1 << 16;
constexpr int GROUP_BITS = 3;        // log2 of the blocks in a repeat
constexpr int SPLIT_PENALTY = 10;    // for having both a body and a tail
constexpr int OVERFLOW_PENALTY = 3;  // for each further run of repeats

template <class Element, int BYTES>
struct VectorOf {
    typedef Element Type __attribute__((vector_size(BYTES)));
};

template <int LANES, class Index>
struct NestLanes {
    using Ints = typename VectorOf<int32_t, 4 * LANES>::Type;  // a condition is -1 or 0
    using Words = typename VectorOf<uint32_t, 4 * LANES>::Type;
    using Floats = typename VectorOf<float, 4 * LANES>::Type;
    using Indices = typename VectorOf<Index, 4 * LANES>::Type;
    static constexpr int SMALL_BITS = 29, GROUP = 1 << GROUP_BITS;
    static constexpr int READ_AHEAD = 2048;  // bytes

    struct Axis {
        Ints first, widest, usable;
    };

    const Geometry shared;
    const Index *extents, *strides;  // of the first lane

    static Floats floats(Ints value) { return __builtin_convertvector(value, Floats); }
    static Ints larger(Ints a, Ints b) { return a > b ? a : b; }
    static Floats only_if(Ints applies, Floats value) { return applies ? value : -1.0f; }
    static Floats loop_penalty(Ints trips) { return floats(trips & (trips > 1)) * 0.1f; }

    static Floats rate(Floats full, Ints repeats, Ints overflows, Floats loops, Ints split) {
        return full / (floats(repeats) + floats(overflows) * float(OVERFLOW_PENALTY) + loops +
                       floats(split & SPLIT_PENALTY));
    }

    template <class Vector>
    static bool any(const Vector& lanes) {
        uint64_t words[sizeof lanes / 8], bits = 0;
        memcpy(words, &lanes, sizeof lanes);
#pragma GCC unroll 4
        for (uint64_t word : words) bits |= word;
        return bits != 0;
    }

    static Ints column(const Index* first, ptrdiff_t step) {
        auto at = [&](int lane) { return int32_t(first[lane * step]); };
        if constexpr (LANES == 4) return Ints{at(0), at(1), at(2), at(3)};
        else return Ints{at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)};
    }

    // Whether each lane's `count` values are among the 2**30 from `least` up.
    static bool are_small(const Index* values, ptrdiff_t count, Index least) {
        Indices bits = {}, some;
        for (const Index* end = values + count * LANES; values < end; values += sizeof some / sizeof(Index)) {
            __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(values) + READ_AHEAD));
            memcpy(&some, values, sizeof some);
            bits |= some - least;
        }
        return !any(bits & -(Index(2) << SMALL_BITS));
    }

    // `depth` counts from the innermost axis.
    Ints extent(int depth) const {
        return depth < shared.axes ? column(extents + shared.axes - 1 - depth, shared.axes) : Ints{} + 1;
    }

    Ints stride(int operand, int depth) const {
        return column(strides + ptrdiff_t(operand + 1) * shared.axes - 1 - depth,
                      ptrdiff_t(shared.operands) * shared.axes);
    }

    Axis axis_of(int depth, Ints extent, Ints inner) const {
        Ints first = stride(0, depth), widest = shared.operands == 1 ? first : Ints{}, low_bits = {};
        Ints clear = (extent > 1) & (Words(first - 1) >= Words(inner - 1));
        for (int operand = 1; operand < shared.operands; ++operand) {
            Ints source = stride(operand, depth);
            low_bits |= source;
            widest = larger(widest, source);
            clear &= Words(source - 1) >= Words(inner - 1);
        }
        low_bits = (first & int(shared.dst_block - 1)) | (low_bits & int(shared.src_block - 1));
        return {first, widest, (low_bits == 0) & (clear | -int(shared.operands <= 2))};
    }

    Ints within(const Axis& axis, int blocks) const {
        return (axis.first < int(blocks * shared.dst_block)) & (axis.widest < int(blocks * shared.src_block));
    }

    void rate_narrow(Ints narrow, Ints rows, Ints planes, const Axis& row, Floats full, Floats* rates) const {
        int block_limit = shared.operands > 2 ? SHORT_STRIDE : LONG_STRIDE;
        Ints groups = rows >> GROUP_BITS, tail = (rows & (GROUP - 1)) != 0, rows_fit = within(row, block_limit);
        Floats value = rate(full, (groups - tail) * planes, larger(groups - 1, Ints{}) >> REPEAT_BITS,
                            loop_penalty(planes), tail & (groups > 0));
        rates[1] = only_if(narrow & rows_fit & (row.first != 0) & (stride(0, 0) == 1), value);
        if (shared.axes < 3) return;
        Axis plane = axis_of(2, planes, rows);
        Ints by_repeats = (rows <= GROUP) & rows_fit & within(plane, SHORT_STRIDE);
        Ints by_blocks = ((planes & (GROUP - 1)) == 0) & within(plane, block_limit);
        Ints usable = narrow & plane.usable & (((row.first | row.widest) != 0) | -int(shared.operands > 2));
        usable &= (~by_repeats | (row.first != 0)) & (~by_blocks | (plane.first != 0));
        groups = larger(planes >> GROUP_BITS, Ints{} + 1);
        Floats repeated = rate(full, planes, (planes - 1) >> REPEAT_BITS, Floats{}, Ints{});
        value = rate(full, rows * groups, (rows * groups - 1) >> REPEAT_BITS, loop_penalty(planes & (groups > 1)),
                     Ints{});
        repeated = only_if(usable & by_repeats, repeated), value = only_if(usable & by_blocks, value);
        rates[0] = repeated > value ? repeated : value;
    }

    // False, with nothing written, unless every nest is valid and small.
    bool rate_all(float* out) const {
        if (!are_small(extents, shared.axes, 1)) return false;
        if (!are_small(strides, ptrdiff_t(shared.axes) * shared.operands, -(1 << SMALL_BITS))) return false;
        Ints columns = extent(0), rows = extent(1), planes = extent(2);
        Floats points = floats(columns) * floats(rows) * floats(planes);
        for (int depth = 3; depth < shared.axes; ++depth) points *= floats(extent(depth));
        if (any(points > float(2 << SMALL_BITS))) return false;

        Ints runs = ((columns - 1) >> shared.lane_bits) + 1, lines = rows * planes, strips = runs * planes;
        Ints split = (runs > 1) & (runs << shared.lane_bits != columns);
        Floats full = floats(lines * columns) * shared.per_lane, none = Floats{} - 1;
        Floats rates[] = {none, none, none, none};
        rates[3] = rate(full, lines * runs, lines * ((runs - 1) >> REPEAT_BITS), loop_penalty(lines), split);
        if (shared.axes > 1) {
            Axis row = axis_of(1, rows, columns);
            Floats value = rate(full, lines * runs, strips * ((rows - 1) >> REPEAT_BITS), loop_penalty(strips), split);
            rates[2] = only_if(row.usable & within(row, SHORT_STRIDE), value);
            Ints narrow = row.usable & (columns <= int(shared.dst_block));
            if (shared.dst_block == shared.src_block && any(narrow))
                rate_narrow(narrow, rows, planes, row, full, rates);
        }
        store_by_nest(rates, out);
        return true;
    }

    // Transposes four lanes at a time.
    static void store_by_nest(const Floats* rates, float* out) {
        using Four = VectorOf<float, 16>::Type;
        Four parts[4][LANES / 4];
        memcpy(parts, rates, sizeof parts);
#pragma GCC unroll 2
        for (int part = 0; part < LANES / 4; ++part) {
            Four a = parts[0][part], b = parts[1][part], c = parts[2][part], d = parts[3][part];
            Four nests[] = {{a[0], b[0], c[0], d[0]}, {a[1], b[1], c[1], d[1]},
                            {a[2], b[2], c[2], d[2]}, {a[3], b[3], c[3], d[3]}};
            memcpy(out + 16 * part, nests, sizeof nests);
        }
    }

    ptrdiff_t rate_leading(ptrdiff_t count, float* rates) {
        ptrdiff_t done = 0;
        for (; done + LANES <= count && rate_all(rates + 4 * done); done += LANES) {
            extents += ptrdiff_t(LANES) * shared.axes;
            strides += ptrdiff_t(LANES) * shared.axes * shared.operands;
        }
        return done;
    }
};

// Four lanes compile to SSE2, to NEON or, failing those, to scalar code. Eight need AVX2.
#ifdef __x86_64__
#define EIGHT_LANES gnu::target("avx2"), gnu::flatten
inline int most_nest_lanes() { return __builtin_cpu_supports("avx2") ? 8 : 4; }
#else
#define EIGHT_LANES
inline int most_nest_lanes() { return 4; }
#endif

template <class Index>
[[EIGHT_LANES]] ptrdiff_t rate_by_eights(NestLanes<8, Index> nests, ptrdiff_t count, float* rates) {
    return nests.rate_leading(count, rates);
}

template <class Index>
[[gnu::flatten]] ptrdiff_t rate_by_fours(NestLanes<4, Index> nests, ptrdiff_t count, float* rates) {
    return nests.rate_leading(count, rates);
}

// Rates nests from the first on, for as long as they fill all lanes with small numbers. Returns how many.
template <class Index>
ptrdiff_t rate_in_lanes(int lanes, Geometry shared, ptrdiff_t count, const Index* extents, const Index* strides,
                        float* rates) {
    if (lanes == 8) return rate_by_eights<Index>({shared, extents, strides}, count, rates);
    return lanes == 4 ? rate_by_fours<Index>({shared, extents, strides}, count, rates) : 0;
}
