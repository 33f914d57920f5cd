"""What is made of neighbors once they are found."""
