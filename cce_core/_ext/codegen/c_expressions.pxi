# Prints expressions in C, with the parentheses that C or its compilers' warnings ask for and no others.

cdef enum Binding:  # how tightly C holds an expression together
    LOOSE
    LOGICAL
    COMPARISON
    ADDITIVE
    MULTIPLICATIVE
    PREFIX
    PRIMARY

cdef enum:
    MAX_PRINTED_NODES = 1 << 20

cdef list OPERATORS = "+ - * / % floordiv floormod min max == != < <= > >= && ||".split()
cdef dict BIT_OPERATORS = {<int>Fn.BITWISE_AND: "&", <int>Fn.BITWISE_OR: "|", <int>Fn.BITWISE_XOR: "^"}
cdef list ROUNDINGS = ["", "round", "round_away", "floor", "ceil", "trunc"]
cdef object ENUMERATOR = re.compile(
    r"(PIPE|PAD|CRMODE)_\w+|EVENT_ID\d|VA\d|true|false|(ONLY|VALUE|INDEX)_(VALUE|INDEX)"
    r"|NoQuant|F322B?F16|V?(DEQF16|QF322B8_PRE|REQ8)", re.ASCII
)


cdef str c_type(int dtype):
    return TYPE_ROWS[dtype].c_name.decode()


cdef str pointer_type(int scope, int dtype):
    return f"{SCOPE_ROWS[scope].qualifier.decode()} {c_type(dtype)}*".lstrip()


cdef tuple integer_literal(int dtype, int64_t value):
    if dtype == DType.BOOL:
        return "true" if value else "false", PRIMARY
    if dtype == DType.UINT64:
        is_count = 0 <= value <= 9 or (0 < value < 1 << 20 and value & (value + 1))
        return f"{value}ull" if is_count else f"{<uint64_t>value:#x}ull", PRIMARY
    suffix = "ll" if dtype == DType.INT64 else "u" if dtype == DType.UINT32 else ""
    if value == (INT64_MIN if dtype == DType.INT64 else INT32_MIN):
        return f"{value + 1}{suffix} - 1", ADDITIVE
    return f"{value}{suffix}", PREFIX if value < 0 else PRIMARY


cdef tuple float_literal(int dtype, double value):
    if dtype == DType.FLOAT64:
        return integer_literal(DType.UINT64, struct.unpack("q", struct.pack("d", value))[0])
    if dtype == DType.BFLOAT16:
        return f"cce_bits<bfloat16_t>((uint16_t)0x{struct.pack('>f', value)[:2].hex()})", PRIMARY
    if dtype == DType.FLOAT16 and (isnan(value) or isinf(value)):  # a cast may saturate
        return f"cce_bits<half>((uint16_t)0x{struct.pack('>e', value).hex()})", PRIMARY
    if isnan(value):
        digits = '__builtin_nanf("")'
    elif isinf(value):
        digits = "-__builtin_inff()" if value < 0 else "__builtin_inff()"
    else:
        for precision in range(1, 10):
            shortest = float(format(value, f".{precision}g"))
            if round_literal(dtype, shortest) == value and (shortest == value or value % 1 or abs(value) > 1e9):
                break
        digits = f"{shortest!r}f"
    return f"(half){digits}" if dtype == DType.FLOAT16 else digits, PREFIX


cdef inline tuple narrowed(int dtype, str text, int binding):
    """C computes in int, so a narrower result is cast back."""
    if byte_width(dtype) < 4 and not is_float(dtype):
        return f"({c_type(dtype)})({text})", PREFIX
    return text, binding


cdef bint is_narrow(Arena* arena, NodeId value) noexcept:
    """Whether it is an int32 that has only been retyped as an int64."""
    cdef Node* node = at(arena, value)
    if node.dtype == DType.INT64 and node.op == Op.INT:
        return INT32_MIN < int_value(arena, value) <= INT32_MAX
    return node.dtype == DType.INT64 and node.op == Op.CAST and dtype_of(arena, node.operand) == DType.INT32


cdef class Expressions:
    cdef Arena* arena
    cdef Names names
    cdef str file
    cdef NodeId statement  # the one being printed, for errors
    cdef set read  # the symbols that have been read

    cdef object refusal(self, str what):
        return statement_error(LoweringError, f"{what} has no form in CCE C", self.arena, self.statement, self.file)

    cdef str name(self, NodeId symbol):
        if symbol not in self.names.given:
            raise self.refusal(f"the undeclared name {text_at(self.arena, at(self.arena, symbol).a)}")
        self.read.add(symbol)
        return self.names.given[symbol]

    cdef str text(self, NodeId expression, int binding):
        """The expression, fit to stand where it must bind at least this tightly."""
        if tree_size(self.arena, expression) > MAX_PRINTED_NODES:
            raise self.refusal("so large an expression")
        text, own = self.spell(expression)
        return text if own >= binding else f"({text})"

    cdef str typed(self, NodeId expression, int dtype, int binding):
        if dtype_of(self.arena, expression) == dtype:
            return self.text(expression, binding)
        if is_float(dtype):
            return self.rounded(dtype, self.as_float(expression, PREFIX), PREFIX)[0]
        if is_float(dtype_of(self.arena, expression)):
            return self.saturated(expression, dtype, plain_rounding(dtype_of(self.arena, expression), dtype))
        return f"({c_type(dtype)}){self.text(expression, PREFIX)}"

    cdef str as_float(self, NodeId expression, int binding):
        """Scalar code computes in float alone, and converts to it only from half and signed integers."""
        cdef int dtype = dtype_of(self.arena, expression)
        if dtype == DType.FLOAT64:
            raise self.refusal("arithmetic on float64")
        if dtype == DType.FLOAT32:
            return self.text(expression, binding)
        if op_of(self.arena, expression) == Op.FLOAT:
            return float_literal(DType.FLOAT32, float_value(self.arena, expression))[0]
        if dtype == DType.BFLOAT16:
            return f"cce_from_bfloat16({self.text(expression, LOOSE)})"
        if dtype == DType.UINT64:
            return f"cce_from_uint64({self.text(expression, LOOSE)})"
        signed = "" if is_float(dtype) or is_signed(dtype) else "(int64_t)" if dtype == DType.UINT32 else "(int32_t)"
        return f"(float){signed}{self.text(expression, PREFIX)}"

    cdef tuple rounded(self, int dtype, str text, int binding):
        """A float in a float type. Rounding twice changes no sum, product, quotient or root."""
        if dtype == DType.FLOAT64:
            raise self.refusal("arithmetic on float64")
        if dtype == DType.FLOAT32:
            return text, binding
        if dtype == DType.BFLOAT16:
            return f"cce_to_bfloat16({text})", PRIMARY
        return f"(half){text}" if binding >= PREFIX else f"(half)({text})", PREFIX

    cdef str operand(self, NodeId expression, bint is_promoted, int binding):
        """`is_promoted` says that C will widen an int32 to an int64 by itself here."""
        cdef Node* node = at(self.arena, expression)
        if is_float(node.dtype):
            return self.as_float(expression, binding)
        if is_promoted and is_narrow(self.arena, expression):
            return self.text(node.operand, binding) if node.op == Op.CAST else str(int_value(self.arena, expression))
        return self.text(expression, binding)

    cdef str pointer(self, NodeId pointer, int binding):
        cdef Node* node = at(self.arena, pointer)
        text = self.name(node.buffer)
        if node.dtype != dtype_of(self.arena, node.buffer):
            text = f"({pointer_type(at(self.arena, node.buffer).mode, node.dtype)}){text}"
        if op_of(self.arena, node.index) == Op.INT and int_value(self.arena, node.index) == 0:
            return text
        text = f"{text} + {self.text(node.index, MULTIPLICATIVE)}"
        return text if binding <= ADDITIVE else f"({text})"

    cdef tuple helper(self, str name, int dtype, NodeId a, NodeId b):
        """A call of a helper that is a template, or that takes floats."""
        arguments = ", ".join([self.operand(each, dtype == DType.INT64, LOOSE) for each in (a, b) if each])
        if is_float(dtype):
            kind = "<float>" if name in ("min", "max", "relu") else ""
            return self.rounded(dtype, f"cce_{name}{kind}({arguments})", PRIMARY)
        return f"cce_{name}{'' if dtype == DType.INT32 else f'<{c_type(dtype)}>'}({arguments})", PRIMARY

    cdef tuple spell(self, NodeId expression):
        """The text, and how tightly it binds."""
        cdef Node* node = at(self.arena, expression)
        if node.op == Op.INT:
            return integer_literal(node.dtype, int_value(self.arena, expression))
        if node.op == Op.FLOAT:
            return float_literal(node.dtype, float_value(self.arena, expression))
        if node.op == Op.VAR or node.op == Op.BUFFER:
            return self.name(expression), PRIMARY
        if node.op == Op.WORD or node.op == Op.STRING:
            word = text_at(self.arena, node.name if node.op == Op.WORD else expression)
            if not ENUMERATOR.fullmatch(word):
                raise self.refusal(f"the word {word!r}")
            return word, PRIMARY
        if is_binary(node.op):
            return self.binary(node[0])
        if node.op == Op.NOT:
            return f"!{self.text(node.operand, PREFIX)}", COMPARISON
        if node.op == Op.CAST:
            return self.cast(expression)
        if node.op == Op.SELECT:
            return (
                f"{self.text(node.condition, LOGICAL)} ? {self.text(node.then, ADDITIVE)} "
                f": {self.text(node.otherwise, ADDITIVE)}", LOOSE
            )
        if node.op == Op.LOAD:
            return f"{self.name(node.buffer)}[{self.text(node.index, LOOSE)}]", PRIMARY
        if node.op == Op.POINTER:
            return self.pointer(expression, ADDITIVE), ADDITIVE
        if node.op == Op.CALL:
            return self.call(node[0])
        raise self.refusal("an expression that was not lowered")

    cdef tuple binary(self, Node node):
        cdef int binding, op = node.op
        symbol = OPERATORS[op - Op.ADD]
        if is_float(node.dtype) and Op.MOD <= op <= Op.FLOORMOD:
            return self.helper("float_mod" if op == Op.MOD else f"float_{symbol}", node.dtype, node.left, node.right)
        if Op.FLOORDIV <= op <= Op.FLOORMOD and is_constant_power_of_two(self.arena, node.right):
            left, divisor = self.text(node.left, PREFIX), <object>int_value(self.arena, node.right)
            right = f">> {divisor.bit_length() - 1}" if op == Op.FLOORDIV else f"& {divisor - 1}"
            return narrowed(node.dtype, f"{left} {right}", LOOSE)
        if Op.FLOORDIV <= op <= Op.MAX:
            return self.helper(symbol, node.dtype, node.left, node.right)
        if op >= Op.AND:
            left = self.text(node.left, LOGICAL if op_of(self.arena, node.left) == op else COMPARISON)
            return f"{left} {symbol} {self.text(node.right, COMPARISON)}", LOGICAL
        binding = ADDITIVE if op <= Op.SUB or op >= Op.EQ else MULTIPLICATIVE
        left = self.operand(node.left, not is_narrow(self.arena, node.right), binding)
        right = self.operand(node.right, True, ADDITIVE if op >= Op.EQ else binding + 1)
        if op >= Op.EQ:
            # Compilers warn when a value is compared with itself, which is a way to find a NaN.
            return f"{left if node.left != node.right else f'+({left}) * 1'} {symbol} {right}", COMPARISON
        if is_float(node.dtype):
            return self.rounded(node.dtype, f"{left} {symbol} {right}", binding)
        return narrowed(node.dtype, f"{left} {symbol} {right}", binding)

    cdef str saturated(self, NodeId value, int dtype, int rounding):
        return f"cce_saturate<{c_type(dtype)}>(cce_{ROUNDINGS[rounding]}({self.as_float(value, LOOSE)}))"

    cdef tuple cast(self, NodeId expression):
        cdef Node node = at(self.arena, expression)[0]
        cdef int source = dtype_of(self.arena, node.operand), rounding = rounding_of(self.arena, expression)
        if node.dtype == DType.BOOL and source != DType.BOOL:
            return f"{self.operand(node.operand, False, ADDITIVE)} != 0", COMPARISON
        if is_float(source) and is_integer(node.dtype) and rounding != Rounding.TO_ODD:
            return self.saturated(node.operand, node.dtype, rounding), PRIMARY
        if is_float(source) and rounding == Rounding.TO_ODD and node.dtype == DType.FLOAT16:
            return f"cce_round_odd({self.as_float(node.operand, LOOSE)})", PRIMARY
        if is_float(source) and rounding != Rounding.NEAREST and byte_width(node.dtype) < byte_width(source):
            raise self.refusal("a scalar cast between floats with this rounding")
        return self.typed(node.operand, node.dtype, PREFIX), PREFIX

    cdef tuple call(self, Node node):
        cdef int fn = node.mode, count = count_of(self.arena, node.arguments)
        cdef NodeId first = item(self.arena, node.arguments, 0) if count else 0
        cdef NodeId second = item(self.arena, node.arguments, 1) if count == 2 else 0
        if count == 1:
            if fn == Fn.REG or fn == Fn.TVM_CCE_STRING_PRINT:
                return self.spell(first)
            if fn == Fn.FABS:
                return self.helper("fabs" if is_float(node.dtype) else "abs", node.dtype, first, 0)
            if fn == Fn.RELU:
                return self.helper("relu", node.dtype, first, 0)
            if fn in (Fn.FLOOR, Fn.CEIL, Fn.TRUNC, Fn.ROUND, Fn.ROUND_AWAY) and is_float(node.dtype):
                return self.helper(fn_name(fn).decode(), node.dtype, first, 0)
            if fn == Fn.SQRT:
                return self.rounded(node.dtype, f"sqrt({self.as_float(first, LOOSE)})", PRIMARY)
            if (fn == Fn.BITWISE_NOT or fn == Fn.NOT) and not is_float(node.dtype):
                if node.dtype == DType.BOOL:
                    return f"!{self.text(first, PREFIX)}", COMPARISON
                return narrowed(node.dtype, f"~{self.text(first, PREFIX)}", PREFIX)
        if second and not is_float(node.dtype):
            if fn in BIT_OPERATORS:
                symbol = BIT_OPERATORS[fn]
                return narrowed(node.dtype, f"{self.text(first, PREFIX)} {symbol} {self.text(second, PREFIX)}", LOOSE)
            if has_trait(fn, Trait.SHIFTS):
                name = "shift_left" if fn == Fn.SHIFT_LEFT or fn == Fn.BIT_MOVE_LEFT else "shift_right"
                return self.helper(name, node.dtype, first, second)
        raise self.refusal(f"a scalar {text_at(self.arena, node.b) if node.b else fn_name(fn).decode()}")
