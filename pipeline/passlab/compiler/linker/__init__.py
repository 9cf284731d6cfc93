"""What is linked beside the program's own code, and the link of an executable."""
