"""`harbor run --agent checkrein_harbor:Checkrein`."""

from checkrein_harbor.agent import Checkrein

__all__ = ["Checkrein"]
