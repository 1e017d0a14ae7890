"""Every operation. A file that is added to this package adds its rows."""

import pkgutil
from importlib import import_module

from fxjit import _ops
from fxjit._ops.operation import ROWS

for _module in pkgutil.walk_packages(_ops.__path__, f"{_ops.__name__}."):
    import_module(_module.name)

OPERATIONS = ROWS
