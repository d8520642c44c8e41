"""The fronts for other protocols: ACP and AG-UI."""
