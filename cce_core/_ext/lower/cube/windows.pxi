# Turns the nests under pragma_im2col and pragma_load3d into img2col.

cdef enum:
    REQUIRED = -1  # in place of a setting's default


cdef NodeId entry(Emitter* em, Cube* cube, const char* key) noexcept nogil:
    cdef NodeId entries = at(em.arena, cube.window).content
    cdef const char* name
    cdef int index
    for index in range(0, count_of(em.arena, entries), 2):
        name = text_of(em.arena, item(em.arena, entries, index))
        if name[0] == key[0] and strcmp(name, key) == 0:
            return item(em.arena, entries, index + 1)
    return 0


cdef int read(Emitter* em, Cube* cube, const char* key, int default, Size* setting) except -1 nogil:
    cdef NodeId value = entry(em, cube, key)
    if (not value and default == REQUIRED) or (value and not is_integer(dtype_of(em.arena, value))):
        refuse(em.context, em.statement, b"the img2col attribute of this nest needs an integer for '{}'", key, b"")
    setting[0] = normal_size(em, value) if value else fixed(default)
    return 0


cdef int read_image(Emitter* em, Cube* cube, Patches* patches) except -1 nogil:
    read(em, cube, b"w", REQUIRED, &patches.image[X])
    read(em, cube, b"h", REQUIRED, &patches.image[Y])
    read(em, cube, b"filter_w", REQUIRED, &patches.taps[X])
    read(em, cube, b"filter_h", REQUIRED, &patches.taps[Y])
    read(em, cube, b"pad_left", 0, &patches.pad_before[X])
    read(em, cube, b"pad_top", 0, &patches.pad_before[Y])
    read(em, cube, b"pad_right", 0, &patches.pad_after[X])
    read(em, cube, b"pad_bottom", 0, &patches.pad_after[Y])
    read(em, cube, b"stride_w", 1, &patches.stride[X])
    read(em, cube, b"stride_h", 1, &patches.stride[Y])
    read(em, cube, b"dilation_w", 1, &patches.dilation[X])
    return read(em, cube, b"dilation_h", 1, &patches.dilation[Y])


cdef Size divided(Emitter* em, int op, Size a, Size b) noexcept nogil:
    """`op` is FLOORDIV or FLOORMOD, and `b` is positive."""
    if not b.expr:
        return quotient(em, a, b.value) if op == Op.FLOORDIV else remainder(em, a, b.value)
    cdef NodeId dividend = node_of(em, a)
    return normal_size(em, make_binary(em.arena, op, dividend, node_of(em, b)))


cdef Condition fit_row(Emitter* em, Patches* patches, Size columns) noexcept nogil:
    """When the instruction starts a new row after `columns` windows. The right padding is changed if that helps."""
    cdef Size last = times(em, offset(columns, -1), patches.stride[X])
    last = plus(em, last, times(em, offset(patches.taps[X], -1), patches.dilation[X]))
    cdef Size needed = minus(em, offset(last, 1), plus(em, patches.image[X], patches.pad_before[X]))
    cdef Size spare = minus(em, patches.pad_after[X], needed)
    cdef Condition fits = both(em, at_least(em, spare, 0), not_above(em, offset(spare, 1), patches.stride[X]))
    if fits == ALWAYS or needed.expr:
        return fits
    patches.pad_after[X] = fixed(max(needed.value, 0))
    return at_least(em, patches.stride[X], 1 - needed.value)


cdef void aim(Emitter* em, Patches* patches, Size* corner, Size columns, Size window) noexcept nogil:
    """Start at the window with this number, in rows of `columns` whose first window is at `corner`."""
    cdef int axis
    for axis in range(2):
        patches.origin[axis] = divided(em, Op.FLOORDIV if axis == Y else Op.FLOORMOD, window, columns)
        patches.origin[axis] = plus(em, times(em, patches.origin[axis], patches.stride[axis]), corner[axis])


cdef void choose_tap(Emitter* em, Patches* patches, Size number) noexcept nogil:
    """Taps are numbered along x, then y, then the blocks of channels."""
    cdef Size row = divided(em, Op.FLOORDIV, number, patches.taps[X])
    patches.tap[X] = divided(em, Op.FLOORMOD, number, patches.taps[X])
    patches.tap[Y] = divided(em, Op.FLOORMOD, row, patches.taps[Y])
    patches.channel_block = divided(em, Op.FLOORDIV, row, patches.taps[Y])


cdef Size elements_read(Emitter* em, Patches* patches, Size taps, int dtype) noexcept nogil:
    """The size of the blocks of channels that the first `taps` taps lie in."""
    cdef Size blocks = divided(em, Op.FLOORDIV, offset(taps, -1), times(em, patches.taps[X], patches.taps[Y]))
    return times(em, offset(blocks, 1), scaled(em, times(em, patches.image[X], patches.image[Y]), per_block(dtype)))


cdef NodeId find_image(Emitter* em, NodeId placeholder) except -1 nogil:
    """The placeholder X_fractal_L1 stands for the windows of the L1 buffer X_local_L1 that was filled last."""
    cdef const char* name = name_of(em.arena, placeholder)
    cdef const char* suffix = strstr(name, b"_fractal_L1")
    cdef const char* other
    cdef NodeId buffer
    cdef int site
    if suffix:
        for site in range(note(em, em.statement).site - 1, 0, -1):
            buffer = at(em.arena, em.sites[site].statement).buffer
            other = name_of(em.arena, buffer)
            if at(em.arena, buffer).mode == Scope.L1 and strncmp(other, name, suffix - name) == 0:
                if strncmp(other + (suffix - name), b"_local_L1", 9) == 0:
                    return buffer
    return refuse(
        em.context, em.statement,
        b"img2col finds no image for '{}': X_fractal_L1 needs a buffer X_local_L1, filled in whole blocks", name, b"",
    )


cdef int remember_windows(
    Emitter* em, Cube* cube, NodeId buffer, Size columns, Size first_window, Size blocks
) except -1 nogil:
    cdef Size rows
    cube.summed.buffer = 0
    if entry(em, cube, b"win_h"):
        read(em, cube, b"win_h", REQUIRED, &rows)
        rows = minus(em, times(em, rows, columns), first_window)
        cube.summed = Summed(buffer, innermost_loop(em), scaled(em, blocks, FRACTAL_ROWS), rows, False)
    return 0


cdef int check_placeholder(Emitter* em, Step* copy, Size taps) except -1 nogil:
    """The nest reads the matrix of all windows, a run of taps for each 16 of them. The attribute must say the same."""
    order_axes(em, &copy.shape, copy.operands, 2, 0)
    cdef Size run = scaled(em, taps, per_fractal(copy.operands[0].dtype))
    cdef bint agrees = copy.shape.rank <= 2 and equals(copy.operands[1].stride[0], 1)
    if copy.shape.rank == 2:
        agrees &= not_above(em, run, copy.shape.extent[0]) != NEVER
        agrees &= not_above(em, copy.shape.extent[0], run) != NEVER
    if not agrees:
        refuse(em.context, em.statement, b"this nest does not walk the taps that its pragma_im2col names", b"", b"")
    return 0


cdef int emit_im2col(Emitter* em, Cube* cube, Nest* nest) except -1 nogil:
    """The nest only gives the destination: fractals in the order [windows / 16][taps], which the attribute defines."""
    cdef size_t depth = em.frames.size()
    cdef Size columns, first_window, first_tap, taps, blocks, outer, along_windows, along_taps
    cdef Size corner[2]
    cdef Patches patches
    cdef int axis
    if op_of(em.arena, nest.value) != Op.LOAD:
        require(em, NEVER, b"takes a nest that only copies from the placeholder")
    cdef Operand target, destination = nest.operands[0], image = nest.operands[0]
    cdef int64_t fractal = per_fractal(destination.dtype)
    image.buffer, image.base = find_image(em, at(em.arena, nest.value).buffer), fixed(0)
    cdef Step copy
    start_copy(&copy, &nest.shape, &destination, &destination)
    cdef Operand* placeholder = leaf_of(em, nest, nest.value)
    order_axes(em, &nest.shape, &destination, 1, 0)
    cdef int64_t unit = unit_of(scope_of(em, &destination), destination.dtype)
    if nest.shape.rank != 1 or not starts_on(em, &nest.shape, &destination, unit):
        require(em, NEVER, b"writes one aligned run of fractals")
    require(em, ALWAYS if dtype_of(em.arena, image.buffer) == image.dtype else NEVER, b"does not convert")
    read_image(em, cube, &patches)
    read(em, cube, b"win_w", REQUIRED, &columns)
    read(em, cube, b"idx_m", 0, &first_window)
    read(em, cube, b"idx_k", 0, &first_tap)
    read(em, cube, b"repeat_mode", 1, &patches.mode)
    require(em, NEVER if patches.mode.expr else ALWAYS, b"needs a constant repeat_mode")
    read(em, cube, <const char*>b"jump_offset" if patches.mode.value else <const char*>b"repeat_time", 1, &taps)
    require(em, both(em, at_least(em, taps, 1), at_least(em, columns, 1)), b"needs at least one tap and one window")
    require(em, fit_row(em, &patches, columns), b"takes every window that fits in a padded row")
    blocks = divided(em, Op.FLOORDIV, quotient(em, nest.shape.extent[0], fractal), taps)
    require(
        em, not_above(em, nest.shape.extent[0], scaled(em, times(em, blocks, taps), fractal)),
        b"writes whole fractals, as many for each 16 windows",
    )
    if placeholder:
        copy.operands[1] = placeholder[0]
        check_placeholder(em, &copy, taps)
    set_feature_map(em, &patches)
    set_padding(em, 0)
    if scope_of(em, &destination) == Scope.L0B:
        remember_windows(em, cube, destination.buffer, columns, first_window, blocks)
    for axis in range(2):
        corner[axis] = scaled(em, patches.pad_before[axis], -1)
    first_tap = quotient(em, first_tap, per_block(image.dtype))
    cdef Size image_size = elements_read(em, &patches, plus(em, first_tap, taps), image.dtype)
    if not_above(em, image_size, element_count(em, note(em, image.buffer).extents)) == NEVER:
        refuse(em.context, em.statement, b"pragma_im2col describes a larger image than its buffer", b"", b"")
    cdef bint by_windows = patches.mode.value and at_most(em, taps, MAX_JUMP) == ALWAYS
    patches.mode, patches.jump = fixed(by_windows), taps if by_windows else fixed(1)
    outer = begin_loop(em, taps if by_windows else blocks)
    cdef Parts parts = split(blocks if by_windows else taps, em.machine.limits.repeat)
    while next_part(em, &parts):
        along_windows, along_taps = parts.start if by_windows else outer, outer if by_windows else parts.start
        aim(em, &patches, corner, columns, plus(em, first_window, scaled(em, along_windows, FRACTAL_ROWS)))
        choose_tap(em, &patches, plus(em, first_tap, along_taps))
        target, patches.repeat = destination, parts.length
        target.base = plus(em, target.base, scaled(em, plus(em, times(em, along_windows, taps), along_taps), fractal))
        put_img2col(em, &patches, &target, &image, image_size)
    end_to(em, depth)
    return 0


cdef int padding_bits(Emitter* em, NodeId constant, int dtype) noexcept nogil:
    """What set_padding takes for a value, or -1 if its 16 bits cannot hold it."""
    cdef int64_t bits
    if op_of(em.arena, constant) == Op.FLOAT:
        bits = half_bits(float_value(em.arena, constant))
        return bits if dtype == DType.FLOAT16 or bits == 0 == float_value(em.arena, constant) else -1
    if op_of(em.arena, constant) != Op.INT:
        return -1
    bits = int_value(em.arena, constant)
    if byte_width(dtype) == 1:
        return (bits & 0xFF) * 0x101
    return bits & 0xFFFF if byte_width(dtype) == 2 or bits == 0 else -1


cdef int half_bits(double value) noexcept nogil:
    """The encoding of a value that float16 holds exactly."""
    cdef int exponent, sign = 0x8000 if signbit(value) else 0
    if not isfinite(value):
        return sign | (0x7C00 if value == value else 0x7E00)
    frexp(value, &exponent)
    exponent = max(exponent, -13) if value else -13
    return sign | (((exponent + 13) << 10) + <int>ldexp(fabs(value), 11 - exponent))


cdef bint count_windows(Emitter* em, Nest* nest, Operand* image, Patches* patches, Size* counts) noexcept nogil:
    """Whether the nest is dense [rows][columns][block] over windows that lie as the attribute says."""
    cdef Size step = fixed(per_block(image.dtype)), pitch = step
    cdef Operand* destination = &nest.operands[0]
    cdef int direction, axis = 1
    if not nest.shape.rank or not same(em, nest.shape.extent[0], step):
        return False
    if not equals(destination.stride[0], 1) or not equals(image.stride[0], 1):
        return False
    for direction in range(2):
        counts[direction] = fixed(1)
        if axis < nest.shape.rank and same(em, destination.stride[axis], step):
            if same(em, image.stride[axis], times(em, pitch, patches.stride[direction])):
                counts[direction] = nest.shape.extent[axis]
                axis += 1
        step, pitch = times(em, step, counts[direction]), times(em, pitch, patches.image[direction])
    return axis == nest.shape.rank


cdef struct Edge:  # a window's tap lies past it where `past` plus `step` for each trip of `axis` is at least 0
    int axis
    Size step
    Size past
    bint tested


cdef bint match_edges(
    Emitter* em, NodeId test, bint holds, const NodeId* loops, int count, Edge* edges
) except -1 nogil:
    """Whether the test has the value `holds` just where a tap lies past one of some edges, which are marked."""
    cdef Node node = at(em.arena, test)[0]
    cdef NodeId variables[MAX_LOOPS]
    cdef NodeId form[MAX_LOOPS + 1]
    cdef int axis, index
    cdef bint alike
    if node.op == Op.NOT:
        return match_edges(em, node.a, not holds, loops, count, edges)
    if node.op == (Op.OR if holds else Op.AND):
        return match_edges(em, node.left, holds, loops, count, edges) and match_edges(
            em, node.right, holds, loops, count, edges
        )
    if not Op.LT <= node.op <= Op.GE or dtype_of(em.arena, node.left) != DType.INT32:
        return False
    node.op = node.op if holds else opposite_of(node.op)
    if node.op == Op.LT or node.op == Op.LE:
        node.left, node.right = node.right, node.left
    for axis in range(count):
        variables[axis] = at(em.arena, loops[count - 1 - axis]).variable
    if not detect_linear(em.facts, make_binary(em.arena, Op.SUB, node.left, node.right), variables, count, form):
        return False
    cdef Size past = offset(normal_size(em, form[count]), -(node.op == Op.LT or node.op == Op.GT))
    for axis in range(count):
        past = plus(
            em, past, times(em, size_of(em, form[axis]), size_of(em, at(em.arena, loops[count - 1 - axis]).start))
        )
    for index in range(4):
        alike = same(em, past, edges[index].past)
        for axis in range(count):
            alike &= same(em, size_of(em, form[axis]), edges[index].step if axis == edges[index].axis else fixed(0))
        if alike:
            edges[index].tested = True
            return True
    return False


cdef bint pads_alike(
    Emitter* em, Nest* nest, const NodeId* loops, Patches* patches, Size* corner, Size* counts
) except -1 nogil:
    """Whether the nest takes its constant for just the taps that the attribute puts outside the image."""
    cdef Node value = at(em.arena, nest.value)[0]
    cdef Edge edges[4]
    cdef Size first, last, step
    cdef int direction, index, axis = 1
    for direction in range(2):
        first = plus(em, corner[direction], times(em, patches.tap[direction], patches.dilation[direction]))
        index = -1 if equals(counts[direction], 1) else axis
        axis += index > 0
        step = patches.stride[direction]
        edges[2 * direction] = Edge(index, scaled(em, step, -1), minus(em, fixed(-1), first), False)
        edges[2 * direction + 1] = Edge(index, step, minus(em, first, patches.image[direction]), False)
    if value.op == Op.SELECT:
        if not match_edges(em, value.condition, op_of(em.arena, value.then) != Op.LOAD, loops, nest.shape.rank, edges):
            return False
    for index in range(4):
        last = times(em, edges[index].step, offset(counts[index // 2], -1)) if index % 2 else fixed(0)
        if not edges[index].tested and at_most(em, plus(em, edges[index].past, last), -1) != ALWAYS:
            return False
    return True


cdef bint emit_load3d(Emitter* em, Cube* cube, Nest* nest, const NodeId* loops) except -1 nogil:
    """The nest copies one tap of every window, or the padding. False if it is not what the attribute says."""
    cdef Node value = at(em.arena, nest.value)[0]
    cdef Operand target, destination = nest.operands[0]
    cdef NodeId load = nest.value
    cdef Size counts[2]
    cdef Size corner[2]
    cdef Patches patches
    cdef int bits = 0
    if value.op == Op.SELECT:
        load = value.b if op_of(em.arena, value.then) == Op.LOAD else value.otherwise
        bits = padding_bits(em, value.c if load == value.then else value.then, destination.dtype)
    if bits < 0 or op_of(em.arena, load) != Op.LOAD or not leaf_of(em, nest, load):
        return False
    cdef Operand image = leaf_of(em, nest, load)[0]
    cdef int64_t block = per_block(image.dtype), fractal = per_fractal(image.dtype)
    read_image(em, cube, &patches)
    read(em, cube, b"pos_w", 0, &patches.tap[X])
    read(em, cube, b"pos_h", 0, &patches.tap[Y])
    read(em, cube, b"firstWi", 0, &corner[X])
    read(em, cube, b"firstHi", 0, &corner[Y])
    if scope_of(em, &image) != Scope.L1 or scope_of(em, &destination) != Scope.UB:
        return False
    if not count_windows(em, nest, &image, &patches, counts) or fit_row(em, &patches, counts[X]) != ALWAYS:
        return False
    if not pads_alike(em, nest, loops, &patches, corner, counts):
        return False
    cdef Size first = plus(em, corner[Y], times(em, patches.tap[Y], patches.dilation[Y]))
    first = plus(em, times(em, first, patches.image[X]), corner[X])
    first = plus(em, first, times(em, patches.tap[X], patches.dilation[X]))
    image.base = minus(em, image.base, scaled(em, first, block))
    if residue(em, image.base, block) or residue(em, destination.base, block) or at_least(em, image.base, 0) != ALWAYS:
        return False
    if not equals(plus(em, corner[X], patches.pad_before[X]), 0):
        return False
    cdef Size windows = times(em, counts[X], counts[Y])
    cdef Operand written = destination
    # Only whole fractals can be written, and what follows the last window may be in use.
    if residue(em, windows, FRACTAL_ROWS):
        written.base = fixed(0)
        written.buffer = allocate(
            em, b"windows_local_UB_", written.dtype, Scope.UB, scaled(em, units(em, windows, FRACTAL_ROWS), fractal)
        )
    set_feature_map(em, &patches)
    set_padding(em, bits)
    patches.channel_block, patches.jump, patches.mode = fixed(0), fixed(1), fixed(1)
    cdef Parts parts = split(units(em, windows, FRACTAL_ROWS), em.machine.limits.repeat)
    while next_part(em, &parts):
        aim(em, &patches, corner, counts[X], scaled(em, parts.start, FRACTAL_ROWS))
        target, patches.repeat = written, parts.length
        target.base = plus(em, target.base, scaled(em, parts.start, fractal))
        put_img2col(em, &patches, &target, &image, elements_read(em, &patches, fixed(1), image.dtype))
    cdef Shape run = nest.shape
    if written.buffer != destination.buffer:
        run.rank, run.extent[0] = 1, scaled(em, windows, block)
        emit_bursts(em, Fn.COPY_UBUF_TO_UBUF, &run, &destination, &written)
        describe(em, b"img2col", Fn.IMG2COL_CBUF_TO_UB)
    return True
