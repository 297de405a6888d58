"""What people run today. Each peer is a program that prints one JSON object."""
