# What keeps the tuning across a reboot.
sysctl: /etc/sysctl.d/95-cephra.conf
limits: /etc/security/limits.d/cephra-limits.conf
sysfs: /etc/cephra/sysfs.conf
pinning: /etc/cephra/pin-interrupts
unit: /etc/systemd/system/cephra-tuning.service
enabled: /etc/systemd/system/multi-user.target.wants/cephra-tuning.service
