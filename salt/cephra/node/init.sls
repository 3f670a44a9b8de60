include:
  - .packages
  - .time
  - .tuning
  - .boot
