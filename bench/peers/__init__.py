"""What people run today. Each module is a program that prints one JSON object."""
