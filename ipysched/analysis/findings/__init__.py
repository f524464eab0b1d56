"""What looks wrong in a run, with a file for each kind of trouble."""
