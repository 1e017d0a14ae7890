"""Every operation. A file that is added to this package adds its rows."""

import pkgutil
from importlib import import_module

from fxjit import _ops as _kernels
from fxjit._ops.operation import ROWS

for _module in pkgutil.walk_packages(_kernels.__path__, f"{_kernels.__name__}."):
    import_module(_module.name)

OPERATIONS = ROWS
