"""The chips as data. These modules import nothing compiled, since the build reads them too."""
