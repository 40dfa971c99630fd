"""The compiled CTC recursions. Nothing here includes a torch header."""

import pkgutil

__path__ = pkgutil.extend_path(__path__, __name__)
