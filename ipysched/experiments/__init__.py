"""Many runs of one model: to compare designs, and to search schedules for bugs."""
