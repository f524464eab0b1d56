"""`ThreadPoolExecutor`."""
