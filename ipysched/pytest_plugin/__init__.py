"""Runs pytest's tests on the scheduler. The module `pytest_ipysched` hands them over."""
