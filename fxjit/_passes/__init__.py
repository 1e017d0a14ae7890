"""Passes over the IR. None knows a back end."""
