"""Advice for a line that did not parse, where it shows a habit from C or Python."""

import re

_HINTS = (
    (r"^\s*for\b(?!\s*\(\s*[\w.]+\s*,)", "a loop is written for (i, start, extent) {"),
    (r"^\s*(?:if|elif|else)\b.*:$", "a body goes between braces"),
    (r"\?|\] = .* if .* else\b", "a choice is written select(condition, a, b)"),
    (r"/\*", "a comment starts with # or //"),
    (r"\*\*", "write a power as a product"),
    (r"\+\+|--;?$", "write += 1 or -= 1"),
    (r"\bnot +\w", "a condition is negated by !(...)"),
    (r"[^\w\s] *\((?:half|float\d*|u?int\d*(?:_t)?)\) *[A-Za-z_(]", "a cast is written float32(x)"),
    (r"^\s*(?:const|half|float\d*|u?int\d*(?:_t)?|auto|var) +\w", "declare a value by let, and a buffer by allocate"),
)
_LONGEST_TYPED_LINE = 300  # a longer one was printed by a program, and would make the search slow


def with_hint(cause: str, line: str) -> str:
    code = re.sub(r'".*"|#.*|//.*', "", line).rstrip() if len(line) <= _LONGEST_TYPED_LINE else ""
    return next((f"{cause}; {hint}" for habit, hint in _HINTS if re.search(habit, code)), cause)
