include:
  - .packages
  - .time
  - .tuning
