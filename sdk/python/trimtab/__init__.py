"""A client for Trimtab's resource requests, live placement and steering."""

from trimtab.client import Bundle, Client, Priority, TrimtabError
from trimtab.placement import GangPlacement, Placement, scheduling_strategy

__all__ = ["Bundle", "Client", "GangPlacement", "Placement", "Priority", "TrimtabError", "scheduling_strategy"]
