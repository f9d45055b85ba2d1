"""Stands in for the vendor's compiler: it compiles the host entry, whose launch calls the stream as a function.

python stand_in_bisheng.py LOG HEADER FLAGS... SOURCE -o LIBRARY FLAGS...
"""

import re
import subprocess
import sys
from pathlib import Path

RUNTIME = "inline int rtGetC2cCtrlAddr(uint64_t* address, uint32_t*) { *address = 0xff75; return 0; }\n"
LAUNCH = """
template <typename... Formal> auto launch(void (*)(Formal...), uint32_t blocks, void* stream) {
  return [=](Formal... each) {
    void* values[] = {&each...};
    ((void (*)(uint32_t, void**))stream)(blocks, values);
  };
}
"""

log, header, *arguments = sys.argv[1:]
with open(log, "a") as lines:
    print(*arguments, file=lines)
source, library = Path(arguments[arguments.index("-o") - 1]), arguments[arguments.index("-o") + 1]
(source.parent / "runtime").mkdir()
(source.parent / "runtime" / "rt_ffts.h").write_text(RUNTIME if "-lruntime" in arguments else "#error no runtime")
text = source.read_text().replace("#ifndef CCE_HOST_CHIP\n", f"{LAUNCH}#if 1\n")
source.write_text(re.sub(r"(\w+)<<<(\w+), nullptr, (\w+)>>>", r"launch(\1, \2, \3)", text))
flags = ["-std=c++17", "-Wall", "-Werror", "-fPIC", "-shared", "-include", header]
sys.exit(subprocess.run(["g++", *flags, str(source), "-o", library], check=False).returncode)
