"""The built-in policies. Each uses only what a user's policy can."""
