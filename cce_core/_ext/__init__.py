"""The compiled core: everything that runs per node or per statement."""
