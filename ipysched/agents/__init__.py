"""Agents, after SObjectizer: objects whose handlers a dispatcher calls, one message at a time."""
