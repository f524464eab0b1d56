"""The dashboard: Python turns a history into a record, and the modules in js/ paint it."""
