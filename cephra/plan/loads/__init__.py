"""What workloads need of each other and of their images, and how long they take."""
