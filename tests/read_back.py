"""Loads a built kernel's C as if it were anyone's."""

import cce_core as cce


def read_back(built, folder, source=None):
    launch, path = built.launch, folder / f"{built.name}.cce"
    path.write_text(source or built.source)
    args = [f"{each['name']}: {each['dtype']}[{', '.join(map(str, each['shape']))}]" for each in launch["arguments"]]
    args += [f"{each['name']}: {each['dtype']}" for each in launch["parameters"]]
    return cce.load_c(path, built.target, args, blocks=launch["blocks"], workspace_bytes=launch["workspace_bytes"])
